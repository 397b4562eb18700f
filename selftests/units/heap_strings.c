// SPDX-License-Identifier: GPL-2.0-or-later
/* The attached heap's own string functions, beside glibc's. */
#include <dlfcn.h>

#include "program.h"
#include "units.h"

#define SIGN(number) (((number) > 0) - ((number) < 0))

/* Few letters, so that matches and near misses are common. */
static size_t make_text(char *text, size_t most, uint64_t *seed)
{
	size_t length = next_random(seed) % most;

	for (size_t i = 0; i < length; i++)
		text[i] = "ab\xff"[next_random(seed) % 3];
	text[length] = '\0';
	return length;
}

UNIT(own_string_functions_agree_with_glibc)
{
	void *library = dlopen(PROGRAMS "/attached-libc.so", RTLD_NOW);
	typeof(memmem) *own_memmem = dlsym(library, "memmem");
	typeof(strstr) *own_strstr = dlsym(library, "strstr");
	typeof(strcmp) *own_strcmp = dlsym(library, "strcmp");
	typeof(strncmp) *own_strncmp = dlsym(library, "strncmp");
	uint64_t seed = 1;

	ck_assert(library && own_memmem != memmem);
	for (int round = 0; round < 5000; round++) {
		char text[40], word[6];
		size_t size = make_text(text, sizeof(text), &seed);
		size_t length = make_text(word, sizeof(word), &seed);

		REQUIRE(own_memmem(text, size, word, length) == memmem(text, size, word, length));
		REQUIRE(own_strstr(text, word) == strstr(text, word));
		REQUIRE(SIGN(own_strcmp(text, word)) == SIGN(strcmp(text, word)));
		REQUIRE(SIGN(own_strncmp(text, word, 3)) == SIGN(strncmp(text, word, 3)));
	}
}
