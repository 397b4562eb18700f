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
#define MTECTL_ASM(text) ".arch_extension memtag\n" text

/* Emits @text, which advances @pointer, @count times. */
#define MTECTL_REPEAT(text, count, pointer)                              \
	__asm__ volatile(MTECTL_ASM(".rept " #count "\n" text "\n.endr") \
			 : "+r"(pointer)                                 \
			 :                                               \
			 : "memory")

/* Tags @count cache lines of 64 bytes, and advances @pointer past them. */
#define MTECTL_LINES(zero, count, pointer)                                            \
	do {                                                                          \
		if (zero)                                                             \
			MTECTL_REPEAT("dc gzva, %0\nadd %0, %0, 64", count, pointer); \
		else                                                                  \
			MTECTL_REPEAT("dc gva, %0\nadd %0, %0, 64", count, pointer);  \
	} while (0)

/* One step for each bit of the size, then 128 bytes at a time. @z is "z" to zero too. */
#define MTECTL_STORE(z, pointer, size)                                  \
	__asm__ volatile(MTECTL_ASM("	tbz %1, 4, 1f\n"                  \
				    "	st" z "g %0, [%0], 16\n"        \
				    "1:	tbz %1, 5, 2f\n"                \
				    "	st" z "2g %0, [%0], 32\n"       \
				    "2:	tbz %1, 6, 3f\n"                \
				    "	st" z "2g %0, [%0, 32]\n"       \
				    "	st" z "2g %0, [%0], 64\n"       \
				    "3:	ands %1, %1, -128\n"            \
				    "	b.eq 5f\n"                        \
				    "4:	.irp offset, 32, 64, 96\n"      \
				    "	st" z "2g %0, [%0, \\offset]\n" \
				    "	.endr\n"                          \
				    "	st" z "2g %0, [%0], 128\n"      \
				    "	subs %1, %1, 128\n"               \
				    "	b.ne 4b\n"                        \
				    "5:")                               \
			 : "+r"(pointer), "+r"(size)                    \
			 :                                              \
			 : "cc", "memory")

/* Best up to 1 KiB. Each granule is written once. @zero should be a constant. */
MTECTL_INLINE void mtectl_granules_store(uintptr_t pointer, size_t size, int zero)
{
	if (zero)
		MTECTL_STORE("z", pointer, size);
	else
		MTECTL_STORE("", pointer, size);
}

/* For any size. Whole cache lines go by DC GZVA or DC GVA, which need not fetch them. */
MTECTL_INLINE void mtectl_granules_fill(uintptr_t pointer, size_t size, int zero)
{
	const size_t line = 64, dczid_for_line = 4;
	size_t head = -pointer % line, count;
	uint64_t dczid;

	__asm__("mrs %0, dczid_el0" : "=r"(dczid));
	if (size > 9 * line && dczid == dczid_for_line) {
		if (head)
			mtectl_granules_store(pointer, head, zero);
		pointer += head;
		size -= head;
		for (count = size / (64 * line); count; count--)
			MTECTL_LINES(zero, 64, pointer);
		for (count = size / (8 * line) % 8; count; count--)
			MTECTL_LINES(zero, 8, pointer);
		size %= 8 * line;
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

/*
 * Resumes the checks if they were on at mtectl_checks_suspend(), and never stops
 * them. Audit mode pauses a thread's checks with the same bit, PSTATE.TCO. If such
 * a pause has ended since, putting the saved bit back would leave them off for good.
 */
MTECTL_INLINE void mtectl_checks_restore(uint64_t saved)
{
	__asm__ volatile(MTECTL_ASM("cbnz %0, 1f\nmsr tco, 0\n1:") : : "r"(saved) : "memory");
}

/* Any tag that the thread may generate, or 0 if it may generate none. */
MTECTL_INLINE unsigned int mtectl_random_tag(void)
{
	uintptr_t pointer = 0;

	__asm__ volatile(MTECTL_ASM("irg %0, %0") : "+r"(pointer));
	return mtectl_tag_of(pointer);
}

#else

/* So that portable callers compile. mtectl_tagging stays 0 here, so they never call these. */
#define mtectl_granules_fill(pointer, size, zero) ((void)(pointer), (void)(size), __builtin_trap())
#define mtectl_granule_tag(pointer) ((void)(pointer), __builtin_trap(), 0U)
#define mtectl_random_tag() (__builtin_trap(), 0U)

#endif
#endif
