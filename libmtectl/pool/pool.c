// SPDX-License-Identifier: MIT
/* Creates and destroys pools, and manages their address space; see abi/pool_layout.h. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mtectl/tag.h>

#include "pool/io.h"
#include "pool/pool.h"
#include "uapi/mtectl.h"

#define KNOWN_FLAGS                                                         \
	(MTECTL_POOL_SHARED | MTECTL_POOL_HUGE | MTECTL_POOL_REQUIRE_TAGS | \
	 MTECTL_POOL_NO_STACKS | MTECTL_POOL_NO_MODULE)
#define HISTORY_MAX (1U << 18)
#define NOTES_MAX (1U << 14)

/* A power of two, with room for 8 revoked pointers of each frame unless the pool is large. */
static uint32_t history_size(size_t frame_count)
{
	uint32_t size = NOTE_WAYS;

	while (size < frame_count * 8 && size < HISTORY_MAX)
		size *= 2;
	return size;
}

/* Points @pool at its tables, as they lie if the struct is at @start. Returns their end. */
static uintptr_t place_tables(struct mtectl_pool *pool, uintptr_t start)
{
	size_t count = pool->frames.count;
	/* A view has one name and two stacks. Any real pool may have thousands. */
	size_t notes = count == 1 ? 2 * NOTE_WAYS : NOTES_MAX;
	size_t history = history_size(count);
	uintptr_t at = start + round_up(sizeof(*pool), 64);

	pool->history_mask = history - 1;
	pool->note_mask = notes - 1;
	pool->tenants = (struct pool_tenant *)at;
	at += count * sizeof(*pool->tenants);
	pool->history = (struct pool_past *)at;
	at += history * sizeof(*pool->history);
	pool->notes = (union pool_note *)at;
	at += notes * sizeof(*pool->notes);
	pool->note_ids = (uint32_t *)at;
	at += notes * sizeof(*pool->note_ids);
	pool->frames.states = (uint8_t *)at;
	return at + count;
}

/* These flags also tell the module that a fault in an inaccessible page is worth reporting. */
static int with_mte(const struct mtectl_pool *pool, int prot)
{
	if (!pool_is_tagged(pool))
		return prot;
	return prot | PROT_MTE | (prot == PROT_NONE ? MTECTL_PROT_TRAP : 0);
}

static int sharing_flag(const struct mtectl_pool *pool)
{
	return pool->flags & MTECTL_POOL_SHARED ? MAP_SHARED : MAP_PRIVATE;
}

static int map_fixed(const struct mtectl_pool *pool, uintptr_t address, size_t size, int prot,
		     int fd)
{
	int flags = sharing_flag(pool) | MAP_FIXED | MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS : 0);

	return mmap((void *)address, size, prot, flags, fd, 0) == MAP_FAILED ? -errno : 0;
}

static size_t frames_size(const struct mtectl_pool *pool)
{
	return round_up(pool->frames.size * pool->frames.count, pool->page_size);
}

int pool_remap_frames(const struct mtectl_pool *pool, int prot, int fd)
{
	return map_fixed(pool, pool->frames.base, frames_size(pool), with_mte(pool, prot), fd);
}

/* The size of the default hugetlb page, or 0 if the kernel has none. */
static size_t huge_page_size(void)
{
	int fd = memfd_create("mtectl", MFD_CLOEXEC | MFD_HUGETLB);
	struct stat status;
	size_t size;

	if (fd < 0)
		return 0;
	size = fstat(fd, &status) ? 0 : status.st_blksize;
	close(fd);
	return size;
}

/*
 * This fails before Linux 6.13 if tags are wanted. It maps anywhere, because a
 * failed MAP_FIXED would leave a hole in our range for another thread to take.
 */
static void *map_hugetlb(struct mtectl_pool *pool)
{
	size_t page_size = huge_page_size();
	void *pages;

	if (!page_size)
		return NULL;
	pages = mmap(NULL, round_up(frames_size(pool), page_size), with_mte(pool, READ_WRITE),
		     sharing_flag(pool) | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
	if (pages == MAP_FAILED)
		return NULL;
	pool->page_size = page_size;
	pool->features |= MTECTL_HAS_HUGETLB;
	return pages;
}

/* Puts memory under the frames: the pages of map_hugetlb(), or else new anonymous ones. */
static int place_frames(const struct mtectl_pool *pool, void *hugetlb)
{
	void *base = (void *)pool->frames.base;
	size_t size = frames_size(pool);
	int err;

	if (hugetlb) {
		if (mremap(hugetlb, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, base) != base)
			return -errno;
		return 0;
	}
	err = pool_remap_frames(pool, READ_WRITE, -1);
	if (err)
		return err;
	/* Only advice, which a kernel without transparent huge pages refuses. */
	if (pool->flags & MTECTL_POOL_HUGE)
		madvise(base, size, MADV_HUGEPAGE);
	return 0;
}

/* Reserves the address space, maps frames and tables into it, and copies @draft there. */
static int map_all(struct mtectl_pool *draft, void *hugetlb, struct mtectl_pool **pool)
{
	size_t page = sysconf(_SC_PAGESIZE), thp_size = page * (page / sizeof(uint64_t));
	size_t size = frames_size(draft), tables_size = round_up(place_tables(draft, 0), page);
	size_t alignment = hugetlb || size < thp_size ? draft->page_size : thp_size;
	uintptr_t tables;
	void *start;
	int err;

	draft->size = alignment + size + page + tables_size;
	start = mmap(NULL, draft->size, with_mte(draft, PROT_NONE),
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (start == MAP_FAILED)
		return -errno;
	draft->start = (uintptr_t)start;
	draft->frames.base = round_up(draft->start + page, alignment);
	tables = draft->frames.base + size + page;
	place_tables(draft, tables);

	err = map_fixed(draft, tables, tables_size, READ_WRITE, -1);
	if (!err)
		err = place_frames(draft, hugetlb);
	if (err) {
		pool_unmap(draft);
		return err;
	}
	/* The tables are sparse, so a huge page there would be mostly waste. */
	if (tables_size >= thp_size)
		madvise((void *)tables, tables_size, MADV_NOHUGEPAGE);
	*pool = memcpy((void *)tables, draft, sizeof(*draft));
	return 0;
}

int pool_map(const struct mtectl_pool_options *options, bool tagged, struct mtectl_pool **pool)
{
	struct mtectl_pool draft = {
		.frames = { .size = options->frame_size, .count = options->frame_count },
		.magic = POOL_MAGIC,
		.version = POOL_VERSION,
		.features = tagged ? MTECTL_HAS_TAGS : 0,
		.page_size = sysconf(_SC_PAGESIZE),
		.flags = options->flags,
		.device = -1,
	};
	void *hugetlb;
	int err;

	if (options->frame_count > (1ULL << MTECTL_TAG_SHIFT) / options->frame_size)
		return -ENOMEM;
	memcpy(draft.name, options->name, strnlen(options->name, sizeof(draft.name) - 1));
	hugetlb = options->flags & MTECTL_POOL_HUGE ? map_hugetlb(&draft) : NULL;
	err = map_all(&draft, hugetlb, pool);
	if (err && hugetlb)
		munmap(hugetlb, frames_size(&draft));
	return err;
}

void pool_unmap(struct mtectl_pool *pool)
{
	munmap((void *)pool->start, pool->size);
}

int pool_discard_pages(const struct mtectl_pool *pool, uintptr_t address, size_t size)
{
	int advice = pool->flags & MTECTL_POOL_SHARED ? MADV_REMOVE : MADV_DONTNEED;

	return madvise((void *)address, size, advice) ? -errno : 0;
}

void pool_tag_range(const struct mtectl_pool *pool, uintptr_t pointer, size_t size, bool zero)
{
	/* Two calls, so that each is compiled for a constant. */
	if (pool_is_tagged(pool) && zero)
		mtectl_granules_fill(pointer, size, 1);
	else if (pool_is_tagged(pool))
		mtectl_granules_fill(pointer, size, 0);
	else if (zero)
		memset((void *)pointer, 0, size);
}

static int check_options(const struct mtectl_pool_options *options)
{
	if (!options || options->size < sizeof(*options))
		return -EINVAL;
	/* A newer program may pass a longer struct, if it leaves the rest unused. */
	for (size_t i = sizeof(*options); i < options->size; i++)
		if (((const char *)options)[i])
			return -E2BIG;
	if (!options->name || !options->name[0] || options->flags & ~(uint64_t)KNOWN_FLAGS ||
	    !options->frame_count || !options->frame_size ||
	    options->frame_size % MTECTL_FRAME_MIN || options->frame_size > MTECTL_FRAME_MAX)
		return -EINVAL;
	return 0;
}

int mtectl_pool_new(const struct mtectl_pool_options *options, struct mtectl_pool **pool)
{
	int err;

	if (!pool)
		return -EINVAL;
	err = check_options(options);
	if (err)
		return err;
	err = mtectl_tags_enable();
	if (err && options->flags & MTECTL_POOL_REQUIRE_TAGS)
		return err;
	err = pool_map(options, !err, pool);
	if (err)
		return err;
	if (!(options->flags & MTECTL_POOL_NO_MODULE))
		pool_open_device(*pool);
	return 0;
}

void mtectl_pool_free(struct mtectl_pool *pool)
{
	if (!pool)
		return;
	pool_close_device(pool);
	pool_unmap(pool);
}

unsigned int mtectl_pool_features(const struct mtectl_pool *pool)
{
	return pool->features;
}
