/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A fast hash for tables and caches. Stores hold its values, so it must not change. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <stdint.h>
#include <string.h>

/* It is no defence against chosen input. */
static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t size)
{
	for (size_t done = 0; done <= size; done += sizeof(uint64_t)) {
		uint64_t word = 0;

		if (size - done >= sizeof(word))
			memcpy(&word, (const char *)data + done, sizeof(word));
		else
			memcpy(&word, (const char *)data + done, size - done);
		hash = (hash ^ hash >> 29 ^ word) * 0x9e3779b97f4a7c15;
	}
	return hash ^ size;
}

static inline uint64_t hash_string(uint64_t hash, const char *text)
{
	return text ? hash_bytes(hash, text, strlen(text)) : hash_bytes(hash, "", 0);
}

#endif
