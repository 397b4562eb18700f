/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Just enough io_uring to move whole buffers in batches. */
#ifndef SELFTESTS_POOL_RING_H
#define SELFTESTS_POOL_RING_H

#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "program.h"

#define RING_SIZE 32

struct ring {
	int fd;
	unsigned int queued;
	unsigned int *submit_tail, *done_head;
	struct io_uring_sqe *entries;
	struct io_uring_cqe *done;
};

static inline struct ring ring_open(void)
{
	struct io_uring_params params = {};
	int fd = syscall(SYS_io_uring_setup, RING_SIZE, &params);
	struct io_uring_sqe *entries;
	char *rings;

	REQUIRE(fd >= 0);
	rings = mmap(NULL, params.sq_off.array + RING_SIZE * sizeof(unsigned int),
		     PROT_READ | PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQ_RING);
	entries = mmap(NULL, RING_SIZE * sizeof(*entries), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		       IORING_OFF_SQES);
	REQUIRE(rings != MAP_FAILED && entries != MAP_FAILED);
	for (unsigned int i = 0; i < RING_SIZE; i++)
		((unsigned int *)(rings + params.sq_off.array))[i] = i;
	return (struct ring){ fd,
			      0,
			      (unsigned int *)(rings + params.sq_off.tail),
			      (unsigned int *)(rings + params.cq_off.head),
			      entries,
			      (struct io_uring_cqe *)(rings + params.cq_off.cqes) };
}

static inline struct io_uring_sqe *ring_queue(struct ring *ring, int opcode, int fd, void *data,
					      size_t size, size_t offset)
{
	struct io_uring_sqe *entry =
		&ring->entries[(*ring->submit_tail + ring->queued++) % RING_SIZE];

	*entry = (struct io_uring_sqe){ .opcode = opcode,
					.fd = fd,
					.addr = (uintptr_t)data,
					.len = size,
					.off = offset,
					.user_data = size };
	return entry;
}

/* Requires that everything queued moves all of its bytes. */
static inline void ring_run(struct ring *ring)
{
	unsigned int count = ring->queued;

	*ring->submit_tail += count;
	REQUIRE(syscall(SYS_io_uring_enter, ring->fd, count, count, IORING_ENTER_GETEVENTS, NULL,
			0) == count);
	for (unsigned int i = 0; i < count; i++) {
		const struct io_uring_cqe *done =
			&ring->done[(*ring->done_head + i) % (2 * RING_SIZE)];

		REQUIRE(done->res == (int)done->user_data);
	}
	*ring->done_head += count;
	ring->queued = 0;
}

#endif
