// SPDX-License-Identifier: GPL-2.0-or-later
/* A FUSE server that never answers a read, so that whoever touches its files hangs. */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "program.h"
#include "stuck_file.h"

#define A_DAY 86400

static void answer(int device, uint64_t unique, int error, void *body, size_t size)
{
	struct fuse_out_header header = { sizeof(header) + size, -error, unique };

	REQUIRE(writev(device, (struct iovec[]){ { &header, sizeof(header) }, { body, size } }, 2) >
		0);
}

static void serve(int device)
{
	struct fuse_init_out init = { .major = FUSE_KERNEL_VERSION,
				      .minor = FUSE_KERNEL_MINOR_VERSION,
				      .max_readahead = 1 << 16,
				      .flags = FUSE_ASYNC_READ };
	struct fuse_entry_out entry = {
		.nodeid = 2,
		.entry_valid = A_DAY,
		.attr_valid = A_DAY,
		.attr = { .ino = 2, .size = 1 << 20, .mode = S_IFREG | 0755, .nlink = 1 },
	};
	struct fuse_open_out opened = {};
	static struct fuse_in_header request[FUSE_MIN_READ_BUFFER];

	while (read(device, request, sizeof(request)) > 0) {
		if (request->opcode == FUSE_INIT)
			answer(device, request->unique, 0, &init, sizeof(init));
		else if (request->opcode == FUSE_LOOKUP)
			answer(device, request->unique, 0, &entry, sizeof(entry));
		else if (request->opcode == FUSE_OPEN)
			answer(device, request->unique, 0, &opened, sizeof(opened));
		else if (request->opcode != FUSE_READ && request->opcode != FUSE_FORGET &&
			 request->opcode != FUSE_INTERRUPT)
			answer(device, request->unique, EOPNOTSUPP, NULL, 0);
	}
}

void mount_stuck_files(const char *directory)
{
	int device = open("/dev/fuse", O_RDWR);
	char options[64];

	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
	REQUIRE(device >= 0 && !mount("stuck", directory, "fuse", 0, options));
	if (fork() == 0) {
		REQUIRE(!prctl(PR_SET_PDEATHSIG, SIGKILL));
		serve(device);
		_exit(EXIT_SUCCESS);
	}
	close(device);
}
