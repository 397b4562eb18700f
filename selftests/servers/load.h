/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For the programs that make load. They work in words, so as to add little to the count. */
#ifndef SELFTESTS_LOAD_H
#define SELFTESTS_LOAD_H

#include "program.h"

static inline void random_text(uint64_t *random, char *text, size_t size)
{
	for (size_t i = 0; i < size; i += sizeof(uint64_t)) {
		uint64_t word = (next_random(random) * 0x100000001 & 0x0f0f0f0f0f0f0f0f) +
				0x6161616161616161;

		memcpy(text + i, &word, size - i < sizeof(word) ? size - i : sizeof(word));
	}
}

static inline uint64_t digest_bytes(uint64_t digest, const char *bytes, size_t size)
{
	uint64_t word;

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		digest = digest * 1000003 + word;
	}
	while (size--)
		digest = digest * 1000003 + (unsigned char)*bytes++;
	return digest;
}

/* False at the end of the input. */
static inline bool read_count(size_t *count)
{
	char line[32];

	if (!fgets(line, sizeof(line), stdin))
		return false;
	*count = strtoul(line, NULL, 10);
	return true;
}

#endif
