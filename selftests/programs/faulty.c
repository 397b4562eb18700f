// SPDX-License-Identifier: GPL-2.0-or-later
/* faulty NAME [COUNT]: faults in the ways that telemetry has to cope with. */
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#include "program.h"

#define SIZE 64

static sigjmp_buf recovery;
static long count = 1;
static char *live;

static void recover(int signal)
{
	siglongjmp(recovery, 1);
}

static FRAME char *freed_block(void)
{
	char *block = malloc(SIZE);

	free(launder(block));
	return block;
}

static FRAME void repeat(const char *bad, long times)
{
	signal(SIGSEGV, recover);
	for (volatile long i = 0; i < times; i++)
		if (!sigsetjmp(recovery, true))
			touch(bad);
}

static FRAME void other_bug(void)
{
	repeat(launder(malloc(SIZE)) + SIZE, 1);
}

static FRAME void storm(void)
{
	char *stale = freed_block();

	for (volatile int half = 0; half < 2; half++) {
		repeat(stale, count / 2);
		if (!half)
			other_bug();
	}
}

/* For each line of input, faults COUNT times and says how long one took. */
static FRAME void bursts(void)
{
	char *stale = freed_block();

	say("ready");
	while (await_line()) {
		int64_t began = clock_ns(CLOCK_MONOTONIC);

		repeat(stale, count);
		printf("%ld\n", (long)(clock_ns(CLOCK_MONOTONIC) - began) / count);
		fflush(stdout);
	}
}

static FRAME void own_pages(void)
{
	repeat(mmap(NULL, 1, PROT_MTE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), count);
}

/* It has a bug of its own. */
static FRAME void scan_memory(int signal)
{
	touch(live + 2 * SIZE);
}

static FRAME void crash_handler(void)
{
	struct sigaction action = { .sa_handler = scan_memory,
				    .sa_flags = SA_NODEFER | SA_RESETHAND };

	live = malloc(2 * SIZE);
	sigaction(SIGSEGV, &action, NULL);
	touch(freed_block());
}

/* Runs one byte past a block, into one whose other neighbour has the same tag. */
static FRAME void between_twins(void)
{
	static char *blocks[1000];

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		blocks[i] = malloc(SIZE);
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		for (size_t j = 0; j < ARRAY_SIZE(blocks); j++)
			if ((uintptr_t)blocks[i] + 2 * SIZE == (uintptr_t)blocks[j])
				touch(blocks[i] + SIZE + 1);
}

static FRAME void through_libc(void)
{
	char copy[SIZE];

	if (count == 1)
		launder(memcpy(copy, freed_block(), SIZE));
	else
		count = (long)strlen(freed_block());
}

/* The text is in its arguments, its environment, its heap and the block that it misuses. */
static FRAME void with_secret(void)
{
	const char *secret = getenv("SECRET");

	REQUIRE(secret);
	live = strdup(secret);
	touch(live + (strlen(secret) | 15) + 1);
}

int main(int argc, char **argv)
{
#define CASE(function) { #function, function }
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = { CASE(storm),	   CASE(bursts),	CASE(own_pages),
		      CASE(crash_handler), CASE(between_twins), CASE(with_secret),
		      CASE(through_libc) };
	size_t i = 0;

	REQUIRE(argc > 1);
	while (strcmp(cases[i].name, argv[1]) != 0)
		REQUIRE(++i < ARRAY_SIZE(cases));
	if (argc > 2)
		count = strtol(argv[2], NULL, 10);
	cases[i].run();
	return 0;
}
