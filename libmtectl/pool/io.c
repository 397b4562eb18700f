// SPDX-License-Identifier: MIT
/*
 * Loads frames from files, and writes them back. The module copies and tags a
 * page in one pass; without it the frame is tagged first and read with pread().
 */
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "pool/frame.h"
#include "pool/io.h"
#include "pool/note.h"

void pool_open_device(struct mtectl_pool *pool)
{
	if (pool_is_tagged(pool))
		pool->device = open("/dev/mtectl", O_RDONLY | O_CLOEXEC);
	if (pool->device >= 0)
		pool->features |= MTECTL_HAS_ONE_PASS;
}

void pool_close_device(const struct mtectl_pool *pool)
{
	if (pool->device >= 0)
		close(pool->device);
}

/* If an older module or a sandbox refuses the call, the results stay as they are. */
void copy_by_module(const struct mtectl_pool *pool, struct mtectl_copy *copies, size_t count)
{
	struct mtectl_batch batch = { .copies = (uintptr_t)copies, .count = count };

	if (pool->device >= 0 && count)
		ioctl(pool->device, MTECTL_IOC_COPY, &batch);
}

ssize_t copy_by_pread(const struct mtectl_copy *copy)
{
	size_t done = 0;

	while (done < copy->size) {
		ssize_t got = pread(copy->fd, (char *)(uintptr_t)copy->address + done,
				    copy->size - done, (off_t)(copy->offset + done));

		if (got < 0)
			return -errno;
		if (!got)
			break;
		done += got;
	}
	return (ssize_t)done;
}

/* Finishes a copy that the module has left undone. */
static ssize_t load_by_pread(const struct mtectl_pool *pool, size_t frame,
			     const struct mtectl_copy *copy, unsigned int flags)
{
	bool partial = flags & MTECTL_LOAD_PARTIAL;
	ssize_t got = copy->result;

	if (got != -EAGAIN && !(got == -ENODATA && partial))
		return got;
	frame_retag(pool, frame, false);
	got = copy_by_pread(copy);
	if (got < 0 || got == copy->size)
		return got;
	if (!partial)
		return -ENODATA;
	memset((char *)(uintptr_t)copy->address + got, 0, copy->size - got);
	return got;
}

/*
 * Empties the frame, and zeroes what part of the page was read. -EFAULT means that
 * the frame's own memory is unusable, so then it is not touched.
 */
static void undo_failed_load(const struct mtectl_pool *pool, size_t frame, ssize_t err)
{
	if (err == -EFAULT) {
		frame_set_empty(pool, frame, 0);
		return;
	}
	frame_retag(pool, frame, true);
	frame_set_empty(pool, frame, FRAME_PREPARED);
}

/* Loads at most MTECTL_COPY_MAX_COUNT frames, with one call to the module. */
static int load_batch(const struct mtectl_pool *pool, struct mtectl_io *ios, size_t count,
		      unsigned int flags, uint32_t stack)
{
	struct mtectl_copy copies[MTECTL_COPY_MAX_COUNT], *copy = copies;
	int err = 0;

	for (size_t i = 0; i < count; i++) {
		struct mtectl_io *io = &ios[i];

		io->data = NULL;
		io->result = frame_acquire(pool, io->frame, stack);
		if (io->result < 0)
			continue;
		*copy++ = (struct mtectl_copy){
			.address = frame_next_pointer(pool, io->frame),
			.offset = io->offset,
			.size = pool->frames.size,
			.fd = io->file.fd,
			.result = -EAGAIN,
		};
	}
	copy_by_module(pool, copies, copy - copies);

	copy = copies;
	for (size_t i = 0; i < count; i++) {
		struct mtectl_io *io = &ios[i];

		if (io->result >= 0) {
			struct pool_tenant tenant = { io->offset, io->file.name, stack };

			io->result = copy->result >= 0 ?
					     copy->result :
					     load_by_pread(pool, io->frame, copy, flags);
			if (io->result >= 0)
				io->data = frame_publish(pool, io->frame, copy->address, tenant);
			else
				undo_failed_load(pool, io->frame, io->result);
			copy++;
		}
		if (io->result < 0 && !err)
			err = (int)io->result;
	}
	return err;
}

int mtectl_pool_load(struct mtectl_pool *pool, struct mtectl_io *ios, size_t count,
		     unsigned int flags)
{
	uint32_t stack = NOTE_CALLER(pool);
	int first_err = 0;

	if (flags & ~MTECTL_LOAD_PARTIAL) {
		for (size_t i = 0; i < count; i++) {
			ios[i].data = NULL;
			ios[i].result = -EINVAL;
		}
		return -EINVAL;
	}
	while (count) {
		size_t batch = count < MTECTL_COPY_MAX_COUNT ? count : MTECTL_COPY_MAX_COUNT;
		int err = load_batch(pool, ios, batch, flags, stack);

		if (!first_err)
			first_err = err;
		ios += batch;
		count -= batch;
	}
	return first_err;
}

static ssize_t write_frame(const struct mtectl_pool *pool, const struct mtectl_io *io)
{
	size_t done = 0;

	if (!io->data)
		return io->frame < pool->frames.count ? -ENOENT : -ERANGE;
	while (done < pool->frames.size) {
		ssize_t written = pwrite(io->file.fd, (char *)io->data + done,
					 pool->frames.size - done, (off_t)(io->offset + done));

		if (written <= 0)
			return written ? -errno : -EIO;
		done += written;
	}
	return (ssize_t)done;
}

int mtectl_pool_write(struct mtectl_pool *pool, struct mtectl_io *ios, size_t count)
{
	int err = 0;

	for (struct mtectl_io *io = ios; io < ios + count; io++) {
		io->data = mtectl_pool_pointer(pool, io->frame);
		io->result = write_frame(pool, io);
		if (io->result < 0) {
			io->data = NULL;
			if (!err)
				err = (int)io->result;
		}
	}
	return err;
}
