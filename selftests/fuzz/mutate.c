// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes random changes to a sample text, for the fuzzers of parsers. */
#include "fuzz.h"

#define SEPARATORS ",:=[]{}\n"

static size_t replace(char *text, size_t length, size_t at, size_t gone, const char *with,
		      size_t size)
{
	if (gone > length - at)
		gone = length - at;
	if (length - gone + size >= MUTANT_MAX)
		return length;
	memmove(text + at + size, text + at + gone, length - at - gone + 1);
	memcpy(text + at, with, size);
	return length - gone + size;
}

static const char *any_of(const char *const *words)
{
	size_t count = 0;

	while (words[count])
		count++;
	return words[below(count)];
}

size_t mutate(const char *sample, const char *const *words, char mutant[MUTANT_MAX])
{
	size_t whole = strlen(sample), length = strlcpy(mutant, sample, MUTANT_MAX);

	for (uint64_t changes = 1 + below(3); changes; changes--) {
		size_t at = below(length + 1), from = below(whole), size = below(whole - from);
		size_t next = at + strcspn(mutant + at, ":=");
		const char *word = any_of(words);
		char run[300];

		memset(run, (int)below(256), sizeof(run));
		switch (below(8)) {
		case 0:
			length = replace(mutant, length, at, 1, run, 1);
			break;
		case 1:
			length = replace(mutant, length, at, below(40), run, 0);
			break;
		case 2:
			length = replace(mutant, length, at, 0, run, below(sizeof(run)));
			break;
		case 3:
			length = replace(mutant, length, at, 0, sample + from, size % 80);
			break;
		case 4:
			length = replace(mutant, length, at, 0, word, strlen(word));
			break;
		default: /* the next value */
			next += next < length;
			length = replace(mutant, length, next, strcspn(mutant + next, SEPARATORS),
					 word, strlen(word));
		}
	}
	return length;
}
