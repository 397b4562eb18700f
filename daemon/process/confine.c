// SPDX-License-Identifier: GPL-2.0-or-later
/* A worker's user, resource limits and seccomp filter. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "process/confine.h"

/* Reserved and unused, unlike nobody, whose processes could stop or kill a worker. */
#define WORKER_UID 65533
#define MEMORY_LIMIT (4ULL << 30)

DEFINE_CLEANUP(scmp_filter_ctx, seccomp_release)

static int limit(int resource, rlim_t value)
{
	return setrlimit(resource, &(struct rlimit){ value, value });
}

static int drop_privileges(void)
{
	if (limit(RLIMIT_DATA, MEMORY_LIMIT) || limit(RLIMIT_CORE, 0) || limit(RLIMIT_FSIZE, 0) ||
	    limit(RLIMIT_NPROC, 0))
		return -errno;
	if (setgroups(0, NULL) || setresgid(WORKER_UID, WORKER_UID, WORKER_UID) ||
	    setresuid(WORKER_UID, WORKER_UID, WORKER_UID))
		return -errno;
	return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) ? -errno : 0;
}

/* No call that handles signals or timers is allowed, so the worker cannot escape its alarm. */
static int filter_system_calls(int socket)
{
	const struct {
		int call;
		struct scmp_arg_cmp only_if;
	} allowed[] = {
		{ .call = SCMP_SYS(pread64) },
		{ .call = SCMP_SYS(read) },
		{ .call = SCMP_SYS(lseek) },
		{ .call = SCMP_SYS(close) },
		{ .call = SCMP_SYS(fstat) },
		{ .call = SCMP_SYS(newfstatat) },
		{ .call = SCMP_SYS(faccessat) },
		{ .call = SCMP_SYS(readlinkat) },
		{ .call = SCMP_SYS(mmap) },
		{ .call = SCMP_SYS(munmap) },
		{ .call = SCMP_SYS(mremap) },
		{ .call = SCMP_SYS(mprotect) },
		{ .call = SCMP_SYS(brk) },
		{ .call = SCMP_SYS(futex) },
		{ .call = SCMP_SYS(exit_group) },
		/* libelf asks whether a descriptor is open. */
		{ SCMP_SYS(fcntl), SCMP_A1(SCMP_CMP_EQ, F_GETFD) },
		{ SCMP_SYS(fcntl), SCMP_A1(SCMP_CMP_EQ, F_GETFL) },
		{ SCMP_SYS(openat), SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE | O_CREAT | O_TRUNC, 0) },
		{ SCMP_SYS(recvmsg), SCMP_A0(SCMP_CMP_EQ, socket) },
		{ SCMP_SYS(sendto), SCMP_A0(SCMP_CMP_EQ, socket) },
	};
	__cleanup(seccomp_releasep) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));

	if (!filter)
		return -ENOMEM;
	for (size_t i = 0; i < ARRAY_SIZE(allowed); i++) {
		int err =
			seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, allowed[i].call,
					       allowed[i].only_if.op ? 1 : 0, &allowed[i].only_if);

		if (err)
			return err;
	}
	/* This also sets no_new_privs. */
	return seccomp_load(filter);
}

int confine_self(int socket, unsigned int seconds)
{
	int err;

	alarm(seconds);
	err = drop_privileges();
	if (err)
		return err;
	return filter_system_calls(socket);
}
