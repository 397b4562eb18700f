// SPDX-License-Identifier: MIT
/* A pool's address space. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pool/memory.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define HISTORY_MAX (1U << 18)
#define NOTES_MAX (1U << 14)

static uint32_t table_size(size_t wanted, uint32_t limit)
{
	uint32_t size = NOTE_WAYS;

	while (size < wanted && size < limit)
		size *= 2;
	return size;
}

/* Places the tables after @start, and returns their end. */
static uintptr_t lay_out(struct mtectl_pool *pool, uintptr_t start)
{
	size_t count = pool->frames.count;
	/* A view has one name and two stacks. Any real pool may have thousands. */
	size_t notes = count == 1 ? 2 * NOTE_WAYS : NOTES_MAX;
	size_t history = table_size(count * 8, HISTORY_MAX);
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

static int tag_right(const struct mtectl_pool *pool)
{
	return is_tagged(pool) ? PROT_MTE : 0;
}

static int sharing(const struct mtectl_pool *pool)
{
	return pool->flags & MTECTL_POOL_SHARED ? MAP_SHARED : MAP_PRIVATE;
}

static int map_at(const struct mtectl_pool *pool, uintptr_t address, size_t size, int rights,
		  int fd)
{
	int flags = sharing(pool) | MAP_FIXED | MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS : 0);

	return mmap((void *)address, size, rights, flags, fd, 0) == MAP_FAILED ? -errno : 0;
}

static size_t frames_size(const struct mtectl_pool *pool)
{
	return round_up(pool->frames.size * pool->frames.count, pool->page_size);
}

int memory_replace(const struct mtectl_pool *pool, int rights, int fd)
{
	return map_at(pool, pool->frames.base, frames_size(pool), rights | tag_right(pool), fd);
}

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
	pages = mmap(NULL, round_up(frames_size(pool), page_size), READ_WRITE | tag_right(pool),
		     sharing(pool) | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
	if (pages == MAP_FAILED)
		return NULL;
	pool->page_size = page_size;
	pool->features |= MTECTL_HAS_HUGETLB;
	return pages;
}

static int place_frames(const struct mtectl_pool *pool, void *hugetlb)
{
	void *base = (void *)pool->frames.base;
	size_t size = frames_size(pool);
	int err;

	if (hugetlb)
		return mremap(hugetlb, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, base) == base ?
			       0 :
			       -errno;
	err = memory_replace(pool, READ_WRITE, -1);
	/* Only advice, which a kernel without transparent huge pages refuses. */
	if (!err && pool->flags & MTECTL_POOL_HUGE)
		madvise(base, size, MADV_HUGEPAGE);
	return err;
}

static int map_all(struct mtectl_pool *draft, void *hugetlb, struct mtectl_pool **pool)
{
	size_t page = sysconf(_SC_PAGESIZE), transparent = page * (page / sizeof(uint64_t));
	size_t size = frames_size(draft), tables_size = round_up(lay_out(draft, 0), page);
	size_t alignment = hugetlb || size < transparent ? draft->page_size : transparent;
	uintptr_t tables;
	void *start;
	int err;

	draft->size = alignment + size + page + tables_size;
	/* PROT_MTE tells the module that a fault in a guard is worth reporting. */
	start = mmap(NULL, draft->size, PROT_NONE | tag_right(draft),
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (start == MAP_FAILED)
		return -errno;
	draft->start = (uintptr_t)start;
	draft->frames.base = round_up(draft->start + page, alignment);
	tables = draft->frames.base + size + page;
	lay_out(draft, tables);

	err = map_at(draft, tables, tables_size, READ_WRITE, -1) ?: place_frames(draft, hugetlb);
	if (err) {
		memory_unmap(draft);
		return err;
	}
	/* The tables are sparse. */
	if (tables_size >= transparent)
		madvise((void *)tables, tables_size, MADV_NOHUGEPAGE);
	*pool = memcpy((void *)tables, draft, sizeof(*draft));
	return 0;
}

int memory_map(const struct mtectl_pool_options *options, bool tagged, struct mtectl_pool **pool)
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

void memory_unmap(struct mtectl_pool *pool)
{
	munmap((void *)pool->start, pool->size);
}

int memory_discard(const struct mtectl_pool *pool, uintptr_t address, size_t size)
{
	int advice = pool->flags & MTECTL_POOL_SHARED ? MADV_REMOVE : MADV_DONTNEED;

	return madvise((void *)address, size, advice) ? -errno : 0;
}

void memory_tag(const struct mtectl_pool *pool, uintptr_t pointer, size_t size, bool zero)
{
	if (is_tagged(pool) && zero)
		mtectl_granules_fill(pointer, size, 1);
	else if (is_tagged(pool))
		mtectl_granules_fill(pointer, size, 0);
	else if (zero)
		memset((void *)pointer, 0, size);
}
