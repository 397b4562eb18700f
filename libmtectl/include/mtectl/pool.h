/* SPDX-License-Identifier: MIT */
/*
 * Buffer pools whose frames are tagged; see mtectl_pool(3).
 *
 * A frame is empty or holds one page. The caller chooses the frames, and keeps
 * its own page table, latches and replacement policy. Each load, claim or seal
 * gives the frame a pointer with a new tag. An access faults if it is made through
 * one of the frame's previous 6 pointers, or runs off either end of the frame.
 *
 * Calls return 0 or a negative errno value. Those that change a frame fail with
 * -ERANGE if there is no such frame, and with -EBUSY while another call is
 * changing it. Neither changes anything. No call takes a lock.
 */
#ifndef MTECTL_API_POOL_H
#define MTECTL_API_POOL_H

#include <errno.h>
#include <sys/types.h>

#include <mtectl/granule.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define MTECTL_FRAME_MIN 512
#define MTECTL_FRAME_MAX (2 << 20)

/* Children made by fork() share the frames, their tags and their pointers. */
#define MTECTL_POOL_SHARED (1U << 0)
/* Reserved huge pages if there are enough and they take tags, else transparent ones. */
#define MTECTL_POOL_HUGE (1U << 1)
/* Fail as mtectl_tags_enable() does, instead of working untagged. */
#define MTECTL_POOL_REQUIRE_TAGS (1U << 2)
/* Do not record where frames were loaded and evicted. */
#define MTECTL_POOL_NO_STACKS (1U << 3)
/* Do not keep /dev/mtectl open, and load with pread(). */
#define MTECTL_POOL_NO_MODULE (1U << 4)

struct mtectl_pool_options {
	size_t size;	   /* of this struct */
	const char *name;  /* for reports; copied */
	size_t frame_size; /* a multiple of MTECTL_FRAME_MIN, up to MTECTL_FRAME_MAX */
	size_t frame_count;
	uint64_t flags; /* MTECTL_POOL_* */
};

struct mtectl_pool;

/* Takes address space only. A frame gets memory and tags when it is first used. */
int mtectl_pool_new(const struct mtectl_pool_options *options, struct mtectl_pool **pool);
/* Accepts NULL. Other processes keep a shared pool. */
void mtectl_pool_free(struct mtectl_pool *pool);

#define MTECTL_HAS_TAGS (1U << 0)
#define MTECTL_HAS_ONE_PASS (1U << 1) /* mtectl.ko loads frames where it can */
#define MTECTL_HAS_HUGETLB (1U << 2)
#define MTECTL_HAS_LAZY_COPY (1U << 3) /* views only: pages are read when first touched */

/* Returns MTECTL_HAS_* bits. */
unsigned int mtectl_pool_features(const struct mtectl_pool *pool);

/* A descriptor, which stays the caller's, and what reports call it. */
struct mtectl_file {
	int fd;
	uint32_t name; /* 0 for none */
};

/* Call once for each file that is opened. A NULL @name stands for the path of @fd. */
struct mtectl_file mtectl_pool_file(struct mtectl_pool *pool, int fd, const char *name);

struct mtectl_io {
	size_t frame;
	struct mtectl_file file;
	uint64_t offset;
	void *data;	/* out: the frame's pointer, or NULL on failure */
	ssize_t result; /* out: the bytes moved, or a negative errno value */
};

/* Pad with zeroes where the file ends, instead of failing with -ENODATA. */
#define MTECTL_LOAD_PARTIAL (1U << 0)

/*
 * Evicts what each frame holds and reads a page into it, in one pass. A frame
 * whose read fails is left empty. Returns the first error among the results.
 */
int mtectl_pool_load(struct mtectl_pool *pool, struct mtectl_io *ios, size_t count,
		     unsigned int flags);

/* Writes whole frames; -ENOENT for an empty one. Returns the first error among the results. */
int mtectl_pool_write(struct mtectl_pool *pool, struct mtectl_io *ios, size_t count);

/* Leave the old bytes in the frame, because the caller will overwrite them all. */
#define MTECTL_CLAIM_NO_ZERO (1U << 0)

/* Like a load of zeroes: for a new page, or one that the caller reads, say with io_uring. */
int mtectl_pool_claim(struct mtectl_pool *pool, struct mtectl_io *io, unsigned int flags);

/* Empties a frame. There is no need to before a load or a claim. -ENOENT if it was empty. */
int mtectl_pool_evict(struct mtectl_pool *pool, size_t frame);

/* Empties frames, and gives the system all memory pages that lie wholly within them. */
int mtectl_pool_release(struct mtectl_pool *pool, size_t first, size_t count);

/* Keeps the frame's contents, and makes *@data the only pointer that reaches them. */
int mtectl_pool_seal(struct mtectl_pool *pool, size_t frame, void **data);

#pragma GCC visibility pop

/* The first member of struct mtectl_pool. It is here for the inline functions only. */
struct mtectl_frames {
	uintptr_t base;
	size_t size, count;
	uint8_t *states;
};

#define MTECTL_FRAME_TAG 0x0fU
#define MTECTL_FRAME_LIVE 0x10U

/* The frame's current pointer; NULL if it is empty, being changed or out of range. */
static inline void *mtectl_pool_pointer(const struct mtectl_pool *pool, size_t frame)
{
	const struct mtectl_frames *frames = (const struct mtectl_frames *)pool;
	uintptr_t state;

	if (frame >= frames->count)
		return NULL;
	state = __atomic_load_n(&frames->states[frame], __ATOMIC_ACQUIRE);
	if (!(state & MTECTL_FRAME_LIVE))
		return NULL;
	return (void *)((frames->base + frame * frames->size) | (state & MTECTL_FRAME_TAG)
									<< MTECTL_TAG_SHIFT);
}

/* The frame that @pointer is in, whatever its tag, or -ERANGE. */
static inline ssize_t mtectl_pool_frame_of(const struct mtectl_pool *pool, const void *pointer)
{
	const struct mtectl_frames *frames = (const struct mtectl_frames *)pool;
	size_t frame = (mtectl_address_of((uintptr_t)pointer) - frames->base) / frames->size;

	return frame < frames->count ? (ssize_t)frame : -ERANGE;
}

#ifdef __cplusplus
}
#endif

#endif
