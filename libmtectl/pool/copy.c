// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "pool/copy.h"
#include "pool/memory.h"

void copy_open_device(struct mtectl_pool *pool)
{
	if (is_tagged(pool))
		pool->device = open("/dev/mtectl", O_RDONLY | O_CLOEXEC);
	if (pool->device >= 0)
		pool->features |= MTECTL_HAS_ONE_PASS;
}

void copy_close_device(const struct mtectl_pool *pool)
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
