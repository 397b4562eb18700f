/* SPDX-License-Identifier: MIT */
/*
 * The MTE instructions of user space, all in one place.
 *
 * Nothing here checks that the CPU has MTE. Addresses and sizes are multiples
 * of MTECTL_GRANULE, and memory takes the tag of the pointer that is passed.
 */
#ifndef MTECTL_GRANULE_H
#define MTECTL_GRANULE_H

#include <stddef.h>
#include <stdint.h>

#define MTECTL_GRANULE 16
#define MTECTL_TAG_SHIFT 56

static inline unsigned int mtectl_tag_of(uintptr_t pointer)
{
	return pointer >> MTECTL_TAG_SHIFT & 0xf;
}

static inline uintptr_t mtectl_address_of(uintptr_t pointer)
{
	return pointer & (((uintptr_t)1 << MTECTL_TAG_SHIFT) - 1);
}

static inline uintptr_t mtectl_with_tag(uintptr_t pointer, unsigned int tag)
{
	return mtectl_address_of(pointer) | (uintptr_t)tag << MTECTL_TAG_SHIFT;
}

#ifdef __aarch64__

#define MTECTL_INLINE static inline __attribute__((__always_inline__))
/* Callers build for plain Armv8, so that the rest of their code runs anywhere. */
#define MTECTL_ASM(text) ".arch armv8.5-a+memtag\n" text

/* Stores @count pairs of granules at @pointer, and moves it past them. */
#define MTECTL_PAIRS(instruction, count, pointer)                                       \
	__asm__ volatile(MTECTL_ASM(".set .Lpair, 1\n"                                  \
				    ".rept " #count " - 1\n" instruction                \
				    " %0, [%0, .Lpair * 32]\n"                          \
				    ".set .Lpair, .Lpair + 1\n"                         \
				    ".endr\n" instruction " %0, [%0], " #count " * 32") \
			 : "+r"(pointer)                                                \
			 :                                                              \
			 : "memory")

#define MTECTL_REPEAT(text, count, pointer)                              \
	__asm__ volatile(MTECTL_ASM(".rept " #count "\n" text "\n.endr") \
			 : "+r"(pointer)                                 \
			 :                                               \
			 : "memory")

#define MTECTL_STORE_PAIRS(zero, count, pointer)               \
	do {                                                   \
		if (zero)                                      \
			MTECTL_PAIRS("stz2g", count, pointer); \
		else                                           \
			MTECTL_PAIRS("st2g", count, pointer);  \
	} while (0)

/* Best up to 1 KiB. Each granule is written once. @zero should be a constant. */
MTECTL_INLINE void mtectl_granules_store(uintptr_t pointer, size_t size, int zero)
{
	if (size & 16 && zero)
		MTECTL_REPEAT("stzg %0, [%0], 16", 1, pointer);
	else if (size & 16)
		MTECTL_REPEAT("stg %0, [%0], 16", 1, pointer);
	if (size & 32)
		MTECTL_STORE_PAIRS(zero, 1, pointer);
	if (size < 64)
		return;
	if (size & 64)
		MTECTL_STORE_PAIRS(zero, 2, pointer);
	if (size & 128)
		MTECTL_STORE_PAIRS(zero, 4, pointer);
	if (size & 256)
		MTECTL_STORE_PAIRS(zero, 8, pointer);
	for (size >>= 9; size; size--)
		MTECTL_STORE_PAIRS(zero, 16, pointer);
}

/* For any size. Whole cache lines go by DC GZVA or DC GVA, which need not fetch them. */
MTECTL_INLINE void mtectl_granules_fill(uintptr_t pointer, size_t size, int zero)
{
	const size_t line = 64, batch = 32 * line, dczid_for_line = 4;
	size_t head = -pointer % line, batches;
	uint64_t dczid;

	__asm__("mrs %0, dczid_el0" : "=r"(dczid));
	if (size >= batch + head && dczid == dczid_for_line) {
		mtectl_granules_store(pointer, head, zero);
		pointer += head;
		size -= head;
		for (batches = size / batch; batches; batches--) {
			if (zero)
				MTECTL_REPEAT("dc gzva, %0\nadd %0, %0, 64", 32, pointer);
			else
				MTECTL_REPEAT("dc gva, %0\nadd %0, %0, 64", 32, pointer);
		}
		size %= batch;
	}
	mtectl_granules_store(pointer, size, zero);
}

/* The tag of the memory at @pointer. */
MTECTL_INLINE unsigned int mtectl_granule_tag(uintptr_t pointer)
{
	__asm__ volatile(MTECTL_ASM("ldg %0, [%0]") : "+r"(pointer) : : "memory");
	return mtectl_tag_of(pointer);
}

/* Stops this thread's checks, and returns what mtectl_checks_restore() needs. */
MTECTL_INLINE uint64_t mtectl_checks_suspend(void)
{
	uint64_t saved;

	__asm__ volatile(MTECTL_ASM("mrs %0, tco\nmsr tco, 1") : "=r"(saved) : : "memory");
	return saved;
}

MTECTL_INLINE void mtectl_checks_restore(uint64_t saved)
{
	__asm__ volatile(MTECTL_ASM("msr tco, %0") : : "r"(saved) : "memory");
}

#endif
#endif
