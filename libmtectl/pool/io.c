// SPDX-License-Identifier: MIT
/* Loads frames from files, and writes them back. */
#include <string.h>
#include <unistd.h>

#include "pool/copy.h"
#include "pool/frame.h"
#include "pool/note.h"

/* Finishes a copy that the module has left undone. */
static ssize_t load_slowly(const struct mtectl_pool *pool, size_t frame,
			   const struct mtectl_copy *copy, unsigned int flags)
{
	bool partial = flags & MTECTL_LOAD_PARTIAL;
	ssize_t got = copy->result;

	if (got != -EAGAIN && !(got == -ENODATA && partial))
		return got;
	frame_prepare(pool, frame, false);
	got = copy_by_pread(copy);
	if (got < 0 || got == copy->size)
		return got;
	if (!partial)
		return -ENODATA;
	memset((char *)(uintptr_t)copy->address + got, 0, copy->size - got);
	return got;
}

/* Nothing of a failed read may remain. After -EFAULT, touching the frame would kill us. */
static void abandon(const struct mtectl_pool *pool, size_t frame, ssize_t err)
{
	if (err != -EFAULT)
		frame_prepare(pool, frame, true);
	frame_leave(pool, frame, err != -EFAULT ? FRAME_PREPARED : 0);
}

static int load_batch(const struct mtectl_pool *pool, struct mtectl_io *ios, size_t count,
		      unsigned int flags, uint32_t stack)
{
	struct mtectl_copy copies[MTECTL_COPY_MAX_COUNT], *copy = copies;
	int err = 0;

	for (struct mtectl_io *io = ios; io < ios + count; io++) {
		io->data = NULL;
		io->result = frame_take(pool, io->frame, stack);
		if (io->result >= 0)
			*copy++ = (struct mtectl_copy){ .address =
								frame_next_pointer(pool, io->frame),
							.offset = io->offset,
							.size = pool->frames.size,
							.fd = io->file.fd,
							.result = -EAGAIN };
	}
	copy_by_module(pool, copies, copy - copies);

	copy = copies;
	for (struct mtectl_io *io = ios; io < ios + count; io++) {
		if (io->result >= 0) {
			struct pool_tenant tenant = { io->offset, io->file.name, stack };

			io->result = copy->result >= 0 ? copy->result :
							 load_slowly(pool, io->frame, copy, flags);
			if (io->result >= 0)
				io->data = frame_fill(pool, io->frame, copy->address, tenant);
			else
				abandon(pool, io->frame, io->result);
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
		size_t here = count < MTECTL_COPY_MAX_COUNT ? count : MTECTL_COPY_MAX_COUNT;
		int err = load_batch(pool, ios, here, flags, stack);

		first_err = first_err ?: err;
		ios += here;
		count -= here;
	}
	return first_err;
}

static ssize_t write_frame(const struct mtectl_pool *pool, const struct mtectl_io *io)
{
	size_t done = 0;

	if (!io->data)
		return io->frame < pool->frames.count ? -ENOENT : -ERANGE;
	while (done < pool->frames.size) {
		ssize_t put = pwrite(io->file.fd, (char *)io->data + done, pool->frames.size - done,
				     (off_t)(io->offset + done));

		if (put <= 0)
			return put ? -errno : -EIO;
		done += put;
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
			err = err ?: (int)io->result;
		}
	}
	return err;
}
