// SPDX-License-Identifier: GPL-2.0-or-later
/* PCRE2's JIT searches with vector loads. Each subject fills its block to the last byte. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "program.h"

/* One for each kind of search: a first byte, a pair, a required byte and none. */
static const char *const patterns[] = { "x", "(?i)x", "xy", "x..y", "\\w+z", "[x-z]$", "(?m)^$" };

static long search(const pcre2_code *code, pcre2_match_data *match)
{
	long sum = 0;

	for (size_t size = 1; size <= 100; size++) {
		for (size_t skip = 0; skip <= size; skip += 4) {
			unsigned char *subject = malloc(size);

			REQUIRE(subject);
			memset(subject, 'a', size);
			if (size % 3 == 0)
				subject[size - 1] = 'x';
			if (pcre2_jit_match(code, subject + skip, size - skip, 0, 0, match, NULL) >
			    0)
				sum += (long)*pcre2_get_ovector_pointer(match);
			free(subject);
		}
	}
	return sum;
}

/* With an argument, it ends with a real bug. */
int main(int argc, char **argv)
{
	pcre2_match_data *match = pcre2_match_data_create(1, NULL);
	pcre2_code *codes[ARRAY_SIZE(patterns)];
	size_t offset;
	int error;

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		codes[i] = pcre2_compile((PCRE2_SPTR)patterns[i], PCRE2_ZERO_TERMINATED, 0, &error,
					 &offset, NULL);
		REQUIRE(codes[i] && !pcre2_jit_compile(codes[i], PCRE2_JIT_COMPLETE));
	}
	say("ready");
	await_line();
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		printf("%ld\n", search(codes[i], match));
	if (argc > 1) {
		char *subject = strdup("gone"), *stale = launder(subject);

		free(subject);
		pcre2_jit_match(codes[0], (PCRE2_SPTR)stale, 4, 0, 0, match, NULL);
	}
	return 0;
}
