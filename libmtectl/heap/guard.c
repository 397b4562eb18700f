// SPDX-License-Identifier: MIT
/* Writes blocks' contents and tags. The attached heap cannot call libc for this. */
#include "heap/guard.h"

void zero_and_tag(uintptr_t pointer, size_t size)
{
	mtectl_granules_fill(pointer, size, true);
}

void tag_only(uintptr_t pointer, size_t size)
{
	mtectl_granules_fill(pointer, size, false);
}

/* Slow: for the odd bytes at the end of a block. */
void fill_bytes(uintptr_t pointer, size_t size, uint8_t value)
{
	while (size--)
		((uint8_t *)pointer)[size] = value;
}

void copy_bytes(void *to, const void *from, size_t size)
{
	const any_granule *source = from;
	any_granule *target = to;
	size_t count, rest = size % MTECTL_GRANULE;

	for (count = size / 128; count; count--, source += 8, target += 8)
		__builtin_memcpy(target, source, 128);
	for (count = size % 128 / MTECTL_GRANULE; count; count--)
		*target++ = *source++;

	if (size >= MTECTL_GRANULE)
		((any_granule *)((char *)target + rest))[-1] =
			((const any_granule *)((const char *)source + rest))[-1];
	else
		while (rest--)
			((char *)to)[rest] = ((const char *)from)[rest];
}

/* @size is a multiple of 64. */
bool is_zero(uintptr_t pointer, size_t size)
{
	const any_granule *next = (const any_granule *)pointer;

	for (; size; size -= 64, next += 4)
		if ((__uint128_t)(next[0] | next[1] | next[2] | next[3]))
			return false;
	return true;
}

bool has_data(uintptr_t address, size_t size)
{
	uint64_t checks = mtectl_checks_suspend();
	bool found = !is_zero(address, size);

	mtectl_checks_restore(checks);
	return found;
}
