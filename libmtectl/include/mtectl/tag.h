/* SPDX-License-Identifier: MIT */
/*
 * Tags for an allocator of your own; see mtectl_tag(3).
 *
 * Ranges start at a multiple of 16, and sizes are rounded up to one. The memory
 * comes from mtectl_tags_map(), or is other PROT_MTE memory with a readable
 * granule on each side. Without MTE the helpers return the pointer that they
 * were given.
 */
#ifndef MTECTL_API_TAG_H
#define MTECTL_API_TAG_H

#include <string.h>

#include <mtectl/granule.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Not 0 once mtectl_tags_enable() has succeeded. Read only. */
extern int mtectl_tagging;

/*
 * Lets the process use tagged pointers, with sync checks unless it has a mode
 * already. Creating a pool, a view or a mapping calls this. Returns 0, or why
 * memory will be untagged: -EOPNOTSUPP or -EBUSY, as for mtectl_mode_set().
 */
int mtectl_tags_enable(void);

/* Maps zeroes that can take tags, and have tag 0. Returns NULL and sets errno on failure. */
void *mtectl_tags_map(size_t size);
/* Takes the size that was mapped. Accepts NULL. */
void mtectl_tags_unmap(void *memory, size_t size);

#pragma GCC visibility pop

/* For comparing pointers, and for reaching memory that was released. */
static inline void *mtectl_untag(const void *pointer)
{
	return (void *)mtectl_address_of((uintptr_t)pointer);
}

static inline size_t mtectl_round_to_granule(size_t size)
{
	return (size + MTECTL_GRANULE - 1) & ~(size_t)(MTECTL_GRANULE - 1);
}

/*
 * The tag after that of @pointer, skipping those of the two neighbours. One step
 * moves at most 3 places among 15, so a tag cannot return within 4 steps.
 */
static inline uintptr_t mtectl_next_pointer(uintptr_t pointer, size_t size)
{
	unsigned int below = mtectl_granule_tag(pointer - MTECTL_GRANULE);
	unsigned int above = mtectl_granule_tag(pointer + size);
	unsigned int tag = mtectl_tag_of(pointer);

	if (!tag)
		tag = mtectl_random_tag();
	do
		tag = tag == 15 ? 1 : tag + 1;
	while (tag == below || tag == above);
	return mtectl_with_tag(pointer, tag);
}

static inline void *mtectl_tag_range(void *pointer, size_t size, int zero)
{
	uintptr_t tagged;

	size = mtectl_round_to_granule(size);
	if (!mtectl_tagging)
		return zero ? memset(pointer, 0, size) : pointer;
	tagged = mtectl_next_pointer((uintptr_t)pointer, size);
	mtectl_granules_fill(tagged, size, zero);
	return (void *)tagged;
}

/*
 * Gives a range a tag that its neighbours lack, and returns the pointer to use.
 * Pass the pointer that the range had last: its tag is then not used again for the
 * next 4 calls. For an untagged pointer the tag is random.
 */
static inline void *mtectl_tag(void *pointer, size_t size)
{
	return mtectl_tag_range(pointer, size, 0);
}

/* Zeroes the range in the same pass. */
static inline void *mtectl_tag_zero(void *pointer, size_t size)
{
	return mtectl_tag_range(pointer, size, 1);
}

/* Faults if @pointer is tagged and stale, as it is in a double free. */
static inline void mtectl_check_pointer(const void *pointer, size_t size)
{
	if (size && mtectl_tag_of((uintptr_t)pointer))
		(void)*(const volatile char *)pointer;
}

/* Seals a range that is in use: it keeps its contents, and only the result reaches them. */
static inline void *mtectl_retag(void *pointer, size_t size)
{
	mtectl_check_pointer(pointer, size);
	pointer = mtectl_tag(pointer, size);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return pointer;
}

/* Gives a range tag 0, which no tagged pointer matches. Returns the untagged pointer. */
static inline void *mtectl_release(void *pointer, size_t size)
{
	mtectl_check_pointer(pointer, size);
	if (mtectl_tagging)
		mtectl_granules_fill(mtectl_address_of((uintptr_t)pointer),
				     mtectl_round_to_granule(size), 0);
	return mtectl_untag(pointer);
}

#ifdef __cplusplus
}
#endif

#endif
