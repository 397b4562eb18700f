// SPDX-License-Identifier: GPL-2.0-or-later
/* PCRE2's JIT searches with vector loads. Each subject fills its block to the last byte. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <setjmp.h>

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

static pcre2_code *compile(const char *pattern)
{
	size_t offset;
	int error;
	pcre2_code *code =
		pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &error, &offset, NULL);

	REQUIRE(code && !pcre2_jit_compile(code, PCRE2_JIT_COMPLETE));
	return code;
}

/* The loader calls these three, in regex.so. */
const char *search_all(void);
const char *search_freed(void);
const char *jump_from_callout(void);

const char *search_all(void)
{
	pcre2_match_data *match = pcre2_match_data_create(1, NULL);
	static char sums[256];
	char *end = sums;

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		end += sprintf(end, "%ld,", search(compile(patterns[i]), match));
	return sums;
}

const char *search_freed(void)
{
	pcre2_match_data *match = pcre2_match_data_create(1, NULL);
	const pcre2_code *code = compile("x");
	char *subject = strdup("gone"), *stale = launder(subject);

	free(subject);
	pcre2_jit_match(code, (PCRE2_SPTR)stale, 4, 0, 0, match, NULL);
	return "survived";
}

static jmp_buf escape;

/* Lets the match go on at its first callout, and abandons it at the second. */
static int on_callout(pcre2_callout_block *block, void *count)
{
	if (++*(int *)count == 2)
		longjmp(escape, 1);
	return 0;
}

const char *jump_from_callout(void)
{
	pcre2_match_context *context = pcre2_match_context_create(NULL);
	pcre2_match_data *match = pcre2_match_data_create(1, NULL);
	static int count;

	pcre2_set_callout(context, on_callout, &count);
	/* The other fields of the context must still reach the JIT. */
	pcre2_set_match_limit(context, 1);
	REQUIRE(pcre2_match(compile("(a+)+b"), (PCRE2_SPTR) "aaaaaaaacb", 10, 0, 0, match,
			    context) == PCRE2_ERROR_MATCHLIMIT);
	pcre2_set_match_limit(context, 1000);
	if (setjmp(escape))
		return "jumped";
	pcre2_match(compile("a(?C1)b(?C2)"), (PCRE2_SPTR) "ab", 2, 0, 0, match, context);
	return "returned";
}

/* With an argument, it ends with a real bug. */
int main(int argc, char **argv)
{
	/* The JIT is in use before the attach. */
	pcre2_code_free(compile("x"));
	say("ready");
	await_line();
	say(search_all());
	if (argc > 1)
		search_freed();
	return 0;
}
