// SPDX-License-Identifier: GPL-2.0-or-later
/* fuzz TARGET SEED TIMES: fails at a broken invariant, or if some outcome is never reached. */
#include <inttypes.h>

#include "fault/diagnose.h"
#include "fuzz.h"

static uint64_t state;

uint64_t below(uint64_t limit)
{
	return next_random(&state) % limit;
}

uint64_t any_word(void)
{
	uint64_t word = 0;

	for (int i = 0; i < 4; i++)
		word = word << 16 | below(1 << 16);
	return word;
}

int main(int argc, char **argv)
{
	static const struct target_of_fuzzing {
		const char *name;
		unsigned int (*round)(void);
		unsigned int outcomes;
		uint64_t rounds;
	} targets[] = {
		{ "config", fuzz_config, 2, 10000 },
		{ "elf", fuzz_elf, 4, 20000 },
		{ "heap", fuzz_heap, CAUSE_COUNT, 20000 },
		{ "import", fuzz_import, 2, 4000 },
		{ "veneer", fuzz_veneer, 4, 1000000 },
	}, *target;
	uint64_t counts[CAUSE_COUNT] = {}, rounds;

	REQUIRE(argc == 4);
	for (target = targets; strcmp(target->name, argv[1]) != 0;)
		REQUIRE(++target < targets + ARRAY_SIZE(targets));
	state = strtoull(argv[2], NULL, 10);
	rounds = target->rounds * strtoull(argv[3], NULL, 10);
	for (uint64_t i = 0; i < rounds; i++)
		counts[target->round()]++;

	fprintf(stderr, "%" PRIu64 " inputs; outcomes:", rounds);
	for (unsigned int i = 0; i < target->outcomes; i++) {
		fprintf(stderr, " %" PRIu64, counts[i]);
		REQUIRE(counts[i]);
	}
	fputc('\n', stderr);
	return EXIT_SUCCESS;
}
