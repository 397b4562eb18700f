// SPDX-License-Identifier: MIT
/* Tagged views of whole files. Each is a pool of one frame, so its faults are reported alike. */
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include <mtectl/tag.h>
#include <mtectl/view.h>

#include "abi/series.h"
#include "pool/frame.h"
#include "pool/io.h"
#include "pool/note.h"

#define QUARANTINE_SIZE 64

/* The last closed views keep their addresses, inaccessible, so that stale pointers fault. */
static struct mtectl_pool *quarantine[QUARANTINE_SIZE];
static unsigned int opened_count, closed_count;

/* Returns the bytes that were in the file. The size is a multiple of the page size. */
static ssize_t copy_chunk(const struct mtectl_pool *pool, struct mtectl_copy *copy)
{
	copy_by_module(pool, copy, 1);
	if (copy->result != -EAGAIN && copy->result != -ENODATA)
		return copy->result;
	pool_tag_range(pool, copy->address, copy->size, false);
	return copy_by_pread(copy);
}

/* Whole pages are read, as O_DIRECT needs. */
static int copy_file(struct mtectl_pool *pool, int fd, uintptr_t pointer, size_t size)
{
	int err = 0;

	pool_open_device(pool);
	for (size_t done = 0; done < size;) {
		size_t left = size - done;
		size_t wanted = left < MTECTL_COPY_MAX_SIZE ? left : MTECTL_COPY_MAX_SIZE;
		struct mtectl_copy copy = {
			.address = pointer + done, .offset = done, .fd = fd, .result = -EAGAIN
		};
		ssize_t got;

		if (wanted > pool->page_size)
			wanted &= -pool->page_size;
		copy.size = round_up(wanted, pool->page_size);
		got = copy_chunk(pool, &copy);
		if (got < (ssize_t)wanted) {
			err = got < 0 ? (int)got : -ENODATA;
			break;
		}
		done += wanted;
	}
	pool_close_device(pool);
	pool->device = -1;
	return err;
}

/* The kernel gives tag 0 to each page that it copies, so a lazy view's pointer has that. */
static bool can_map_lazily(struct mtectl_pool *pool, int fd)
{
	int prot = READ_WRITE | (pool_is_tagged(pool) ? PROT_MTE : 0);
	void *trial;

	if (pool_is_tagged(pool) && !(getauxval(AT_TAGGED_ADDR) & TAGGED_ADDR_HAS_PRIVATE_FILE))
		return false;
	/* Some files cannot be mapped, and a failed MAP_FIXED would leave a hole. */
	trial = mmap(NULL, pool->page_size, prot, MAP_PRIVATE, fd, 0);
	if (trial == MAP_FAILED)
		return false;
	munmap(trial, pool->page_size);
	return true;
}

/* Maps or copies the file into the view's frame, and gives the pointer that reaches it. */
static int load_view(struct mtectl_pool *pool, int fd, size_t size, unsigned int flags,
		     uintptr_t *pointer)
{
	uintptr_t end = pool->frames.base + pool->frames.size;
	unsigned int tag = 0;
	int err;

	if (size && !(flags & MTECTL_VIEW_COPY) && can_map_lazily(pool, fd)) {
		pool->features |= MTECTL_HAS_LAZY_COPY;
		err = pool_remap_frames(pool, READ_WRITE, fd);
	} else {
		if (pool_is_tagged(pool))
			tag = 1 + __atomic_fetch_add(&opened_count, 1, __ATOMIC_RELAXED) % 15;
		err = copy_file(pool, fd, frame_pointer(pool, 0, tag), size);
	}
	if (err)
		return err;
	/* The rest of the last page must not match the pointer. */
	pool_tag_range(pool, mtectl_with_tag(end, !tag), -end % pool->page_size, false);
	*pointer = frame_pointer(pool, 0, tag);
	return 0;
}

static ssize_t readable_size(int fd)
{
	int flags = fcntl(fd, F_GETFL);
	struct stat status;

	if (flags < 0 || fstat(fd, &status))
		return -errno;
	if (flags & O_PATH || (flags & O_ACCMODE) == O_WRONLY)
		return -EBADF;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -ENODEV;
	return status.st_size;
}

int mtectl_view_open(int fd, unsigned int flags, struct mtectl_view *view)
{
	struct mtectl_pool_options options = { .name = "view", .frame_count = 1 };
	ssize_t size = readable_size(fd);
	struct pool_tenant tenant = {};
	struct mtectl_pool *pool;
	uintptr_t pointer = 0;
	int err;

	if (!view || flags & ~MTECTL_VIEW_COPY)
		return -EINVAL;
	if (size < 0)
		return (int)size;
	options.frame_size = mtectl_round_to_granule(size ? size : 1);
	err = pool_map(&options, !mtectl_tags_enable(), &pool);
	if (err)
		return err;
	err = load_view(pool, fd, size, flags, &pointer);
	if (err) {
		pool_unmap(pool);
		return err;
	}
	tenant.file = mtectl_pool_file(pool, fd, NULL).name;
	tenant.loaded = NOTE_CALLER(pool);
	*view = (struct mtectl_view){ frame_publish(pool, 0, pointer, tenant), size, pool->features,
				      pool };
	return 0;
}

void mtectl_view_close(struct mtectl_view *view)
{
	struct mtectl_pool *pool = view ? view->internal : NULL;
	unsigned int index;

	if (!pool)
		return;
	*view = (struct mtectl_view){};
	frame_acquire(pool, 0, NOTE_CALLER(pool));
	if (!pool_remap_frames(pool, PROT_NONE, -1)) {
		index = __atomic_fetch_add(&closed_count, 1, __ATOMIC_RELAXED) % QUARANTINE_SIZE;
		pool = __atomic_exchange_n(&quarantine[index], pool, __ATOMIC_ACQ_REL);
	}
	mtectl_pool_free(pool);
}
