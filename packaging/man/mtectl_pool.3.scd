mtectl_pool(3)

; SPDX-License-Identifier: MIT

# NAME

mtectl_pool - buffer pools whose frames are tagged

# SYNOPSIS

```
#include <mtectl/pool.h>

int mtectl_pool_new(const struct mtectl_pool_options *options,
                    struct mtectl_pool **pool);
void mtectl_pool_free(struct mtectl_pool *pool);
unsigned int mtectl_pool_features(const struct mtectl_pool *pool);
struct mtectl_file mtectl_pool_file(struct mtectl_pool *pool, int fd,
                                    const char *name);

int mtectl_pool_load(struct mtectl_pool *pool, struct mtectl_io *ios,
                     size_t count, unsigned int flags);
int mtectl_pool_write(struct mtectl_pool *pool, struct mtectl_io *ios,
                      size_t count);
int mtectl_pool_claim(struct mtectl_pool *pool, struct mtectl_io *io,
                      unsigned int flags);
int mtectl_pool_seal(struct mtectl_pool *pool, size_t frame, void **data);
int mtectl_pool_evict(struct mtectl_pool *pool, size_t frame);
int mtectl_pool_release(struct mtectl_pool *pool, size_t first, size_t count);

void *mtectl_pool_pointer(const struct mtectl_pool *pool, size_t frame);
ssize_t mtectl_pool_frame_of(const struct mtectl_pool *pool,
                             const void *pointer);
```

Build with *pkg-config --cflags --libs mtectl*.

# DESCRIPTION

A pool is an array of frames, each empty or holding one page. The caller
chooses frames by number, and keeps its own page table, latches and replacement
policy.

Each load, claim or seal gives the frame a pointer with a new tag. An earlier
pointer faults through the next 6 of them, even if the frame's memory is
released in between. Running off either end of a frame faults. Without MTE the
same calls work, with plain pointers.

## Creating a pool

```
struct mtectl_pool_options {
	size_t size;        /* sizeof(struct mtectl_pool_options) */
	const char *name;   /* for reports */
	size_t frame_size;  /* a multiple of 512, up to 2 MiB */
	size_t frame_count;
	uint64_t flags;
};
```

*mtectl_pool_new*() takes address space only, and calls *mtectl_tags_enable*();
see *mtectl_tag*(3). The flags are:

*MTECTL_POOL_SHARED*
	Children made by *fork*(2) share the frames, and use the same pointers. A
	frame stays busy for good if a process dies while changing it.

*MTECTL_POOL_HUGE*
	Use reserved huge pages if there are enough and the kernel can tag them,
	which Linux can from 6.13. Otherwise ask for transparent huge pages.

*MTECTL_POOL_REQUIRE_TAGS*
	Fail instead of working untagged.

*MTECTL_POOL_NO_STACKS*
	Do not record where frames are loaded and evicted.

*MTECTL_POOL_NO_MODULE*
	Load with *pread*(2). Without this flag the pool owns a descriptor for
	_/dev/mtectl_, which the program must not close, and which keeps the module
	from being unloaded.

*mtectl_pool_features*() returns what the pool got: *MTECTL_HAS_TAGS*,
*MTECTL_HAS_ONE_PASS* (the module) and *MTECTL_HAS_HUGETLB*.

*mtectl_pool_free*() unmaps the pool from the calling process. It accepts NULL.

## Loading and writing

```
struct mtectl_io {
	size_t frame;
	struct mtectl_file file;
	uint64_t offset;
	void *data;      /* out: the frame's pointer, or NULL */
	ssize_t result;  /* out: bytes moved, or a negative errno value */
};
```

*mtectl_pool_file*() pairs a descriptor with the name that reports show, by
default its path. Call it once for each file that is opened. There is nothing to
free, and the descriptor stays the caller's.

*mtectl_pool_load*() evicts what each frame holds and reads a page into it. Name
a frame at most once in a call. A frame whose read fails is left empty and
zeroed. With *MTECTL_LOAD_PARTIAL*, a page that the file's end cuts short is
padded with zeroes, and _result_ tells how much was read.

*mtectl_pool_write*() writes whole frames. Both calls accept *O_DIRECT*
descriptors. Frames are aligned to the largest power of two that divides their
size, up to the system's page size.

*mtectl_pool_claim*() is a load of zeroes; _file_ and _offset_ serve only for
reports. *MTECTL_CLAIM_NO_ZERO* keeps the old bytes, for a caller that reads the
page itself, for example with io_uring.

## Revoking pointers

*mtectl_pool_evict*() empties a frame. It is not needed before a load or claim.

*mtectl_pool_release*() empties frames, and gives the system the memory pages
that lie wholly within them. If *madvise*(2) fails, as it does on locked memory,
the frames are emptied all the same and its error is returned.

*mtectl_pool_seal*() keeps a frame's contents and revokes its pointer, so that a
new owner can validate them and use them in place. It does not stop direct I/O
that is under way, nor code that asks for the new pointer.

## Finding pointers

*mtectl_pool_pointer*() returns a frame's current pointer, or NULL if the frame
is empty, being changed or out of range. *mtectl_pool_frame_of*() returns the
frame that an address is in, or *-ERANGE*. Both are inline.

# RETURN VALUE

0 or a negative errno value. For a batch, the first error among the results.

# ERRORS

*-EINVAL*
	Bad options or unknown flags. Nothing was changed.

*-E2BIG*
	The options are longer than this library knows, and the rest is not zero.

*-ENOMEM*
	There is not enough address space.

*-EOPNOTSUPP*
	Tags were required, and there is no MTE.

*-ERANGE*
	There is no such frame. Nothing was changed.

*-EBUSY*
	Another call is changing the frame. Nothing was changed. From
	*mtectl_pool_new*(): tags were required too late; see *mtectl_tag*(3).

*-ENOENT*
	The frame to write, seal or evict is empty.

*-ENODATA*
	The file ends before the page does.

*-EFAULT*
	The program has unmapped or protected the frame. It is empty, but old
	pointers to it may still work.

Loads and writes also give the errors of *pread*(2) and *pwrite*(2).

# THREADS

All calls but *mtectl_pool_free*() are thread-safe, and the pool has no lock.

# SEE ALSO

*mtectl_sqlite*(3), *mtectl_tag*(3), *mtectl_view*(3)
