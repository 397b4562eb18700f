// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "process/worker.h"

/* Reserved and unused, unlike nobody, whose processes could stop or kill a worker. */
#define NO_USER 65533
#define MEMORY_LIMIT (4ULL << 30)
#define CALL_SECONDS 10

static int compare_ints(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static int close_all_but_target(const struct target *target)
{
	__autofree int *kept = calloc(target->object_count + 2, sizeof(*kept));
	unsigned int next = 0;
	size_t count = 0;

	if (!kept)
		return -1;
	if (target->memory >= 0)
		kept[count++] = target->memory;
	if (target->root >= 0)
		kept[count++] = target->root;
	for (size_t i = 0; i < target->object_count; i++)
		if (target->objects[i].fd >= 0)
			kept[count++] = target->objects[i].fd;
	qsort(kept, count, sizeof(*kept), compare_ints);

	for (size_t i = 0; i < count; next = kept[i++] + 1)
		if (next < (unsigned int)kept[i] && close_range(next, kept[i] - 1, 0))
			return -1;
	return close_range(next, ~0U, 0);
}

static int limit(int resource, rlim_t value)
{
	return setrlimit(resource, &(struct rlimit){ value, value });
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
#define IF_EQUAL(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1)
#define UNLESS_EQUAL(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0)
#define PERMIT(name) IF_EQUAL(SYS_##name), ALLOW

/* Leaves reading files and using memory. Not even its own timer can be changed. */
static int filter_system_calls(void)
{
	/* clang-format off */
	static struct sock_filter code[] = {
		LOAD(arch), UNLESS_EQUAL(AUDIT_ARCH_AARCH64), REFUSE,
		LOAD(nr),
		PERMIT(pread64), PERMIT(read), PERMIT(lseek), PERMIT(close), PERMIT(fstat),
		PERMIT(newfstatat), PERMIT(faccessat), PERMIT(readlinkat), PERMIT(mmap),
		PERMIT(munmap), PERMIT(mremap), PERMIT(mprotect), PERMIT(brk), PERMIT(futex),
		PERMIT(exit_group),
		/* libelf asks whether a descriptor is open. */
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fcntl, 0, 4),
		LOAD(args[1]), BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, F_GETFL, 0, 1), REFUSE, ALLOW,
		UNLESS_EQUAL(SYS_openat), REFUSE,
		LOAD(args[2]),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_ACCMODE | O_CREAT | O_TRUNC, 0, 1), REFUSE, ALLOW,
	};
	/* clang-format on */

	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		     &(struct sock_fprog){ ARRAY_SIZE(code), code }, 0, 0);
}

static int confine(const struct target *target, unsigned int seconds)
{
	sigset_t none;

	sigemptyset(&none);
	alarm(seconds);
	return sigprocmask(SIG_SETMASK, &none, NULL) || clearenv() ||
	       close_all_but_target(target) || limit(RLIMIT_DATA, MEMORY_LIMIT) ||
	       limit(RLIMIT_CORE, 0) || limit(RLIMIT_FSIZE, 0) || limit(RLIMIT_NPROC, 0) ||
	       setgroups(0, NULL) || setresgid(NO_USER, NO_USER, NO_USER) ||
	       setresuid(NO_USER, NO_USER, NO_USER) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) || prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) ||
	       filter_system_calls();
}

static int start(struct worker *worker, worker_fn function, const struct target *target,
		 const void *input, size_t result_size, unsigned int seconds)
{
	void *result =
		mmap(NULL, result_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t pid;
	int err;

	if (result == MAP_FAILED)
		return -errno;
	pid = fork();
	if (pid == 0) {
		if (confine(target, seconds))
			_exit(EXIT_FAILURE);
		function(target, input, result);
		_exit(EXIT_SUCCESS);
	}

	*worker = (struct worker){ pid < 0 ? -1 : pidfd_open(pid, 0), result, result_size };
	/* Later workers must not be able to write this one's result. */
	if (worker->pidfd >= 0 && !madvise(result, result_size, MADV_DONTFORK))
		return 0;
	err = -errno;
	if (pid > 0) {
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
	}
	worker_free(worker);
	return err;
}

int worker_start(struct worker *worker, worker_fn function, const struct target *target,
		 const void *input, size_t result_size, unsigned int seconds)
{
	/* Keeps other threads from forking while the result is still inherited. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	int err;

	pthread_mutex_lock(&lock);
	err = start(worker, function, target, input, result_size, seconds);
	pthread_mutex_unlock(&lock);
	return err;
}

int worker_wait(struct worker *worker)
{
	siginfo_t info;

	if (waitid(P_PIDFD, worker->pidfd, &info, WEXITED))
		return -errno;
	if (info.si_code == CLD_EXITED)
		return info.si_status ? -EPERM : 0;
	return info.si_status == SIGALRM ? -ETIMEDOUT : -EBADMSG;
}

void worker_free(struct worker *worker)
{
	if (!worker->result)
		return;
	closep(&worker->pidfd);
	munmap(TAKE(worker->result), worker->size);
}

/* For jobs that take milliseconds. */
int worker_call(worker_fn function, const struct target *target, const void *input, void *result,
		size_t result_size)
{
	__cleanup(worker_free) struct worker worker = {};
	int err = worker_start(&worker, function, target, input, result_size, CALL_SECONDS);

	if (!err)
		err = worker_wait(&worker);
	if (!err && worker.result)
		memcpy(result, worker.result, result_size);
	return err;
}
