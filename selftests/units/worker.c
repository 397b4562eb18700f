// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "process/worker.h"
#include "units.h"

enum attempt {
	READ_PUBLIC,
	READ_PRIVATE,
	WRITE,
	USE_STDERR,
	SOCKET,
	SIGNAL,
	FORK,
	HOARD,
	ATTEMPTS
};

static void try_everything(const struct target *target, const void *input, void *result)
{
	bool *worked = result;

	worked[USE_STDERR] = fcntl(STDERR_FILENO, F_GETFD) >= 0;
	worked[READ_PUBLIC] = open("/etc/passwd", O_RDONLY) >= 0;
	worked[READ_PRIVATE] = open("/var/lib/mtectl", O_RDONLY) >= 0;
	worked[WRITE] = open("/dev/null", O_WRONLY) >= 0;
	worked[SOCKET] = socket(AF_UNIX, SOCK_STREAM, 0) >= 0;
	worked[SIGNAL] = !kill(0, 0);
	worked[FORK] = fork() >= 0;
	worked[HOARD] = mmap(NULL, 5ULL << 30, PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}

UNIT(workers_can_only_read_public_files)
{
	bool worked[ATTEMPTS];

	ck_assert_int_eq(worker_call(try_everything, &TARGET_NONE, NULL, worked, sizeof(worked)),
			 0);
	for (int i = 0; i < ATTEMPTS; i++)
		ck_assert_msg(worked[i] == (i == READ_PUBLIC), "attempt %d gave %d", i, worked[i]);
}

static void never_end(const struct target *target, const void *input, void *result)
{
	signal(SIGALRM, SIG_IGN);
	for (;;)
		alarm(0);
}

UNIT(workers_cannot_outstay_their_time)
{
	struct worker worker;

	signal(SIGALRM, SIG_DFL);
	ck_assert_int_eq(worker_start(&worker, never_end, &TARGET_NONE, NULL, 1, 1), 0);
	ck_assert_int_eq(worker_wait(&worker), -ETIMEDOUT);
}
