// SPDX-License-Identifier: GPL-2.0-or-later
/* Opens processes by pidfd, and reads what /proc says of them. */
#include <fcntl.h>
#include <limits.h>
#include <linux/nsfs.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "process/process.h"

static int open_proc(const char *id)
{
	char path[sizeof("/proc/") + NAME_MAX];

	snprintf(path, sizeof(path), "/proc/%s", id);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool has_memory(int dir)
{
	char byte;

	return readlinkat(dir, "exe", &byte, 1) > 0 || errno != ENOENT;
}

/* A main thread that has exited leaves a directory that shows no memory. */
static void prefer_live_thread(struct process *process)
{
	int tasks =
		has_memory(process->dir) ? -1 : openat(process->dir, "task", O_RDONLY | O_CLOEXEC);
	__cleanup(closedirp) DIR *threads = tasks < 0 ? NULL : fdopendir(tasks);
	struct dirent *entry;

	while (threads && (entry = readdir(threads))) {
		__autoclose int dir = entry->d_name[0] == '.' ? -1 : open_proc(entry->d_name);

		if (dir >= 0 && has_memory(dir) && !faccessat(tasks, entry->d_name, F_OK, 0)) {
			dup3(dir, process->dir, O_CLOEXEC);
			return;
		}
	}
}

int process_open(pid_t pid, struct process *process, struct failure *failure)
{
	__cleanup(process_close) struct process opened = PROCESS_NONE;
	struct stat status;
	char id[16];

	opened.pid = pid;
	opened.pidfd = pidfd_open(pid, 0);
	if (opened.pidfd < 0 && pid > 0 && (errno == EINVAL || errno == ENOENT))
		return fail(failure, -ESRCH, "%d is a thread; give the pid of its process", pid);
	if (opened.pidfd < 0 && errno != ESRCH && errno != EINVAL)
		return fail(failure, -errno, "cannot open process %d: %m", pid);

	snprintf(id, sizeof(id), "%d", pid);
	opened.dir = open_proc(id);
	/* If the pidfd's process is still alive now, no other had its pid when /proc was opened. */
	if (opened.pidfd < 0 || opened.dir < 0 || fstat(opened.pidfd, &status) ||
	    (pidfd_send_signal(opened.pidfd, 0, NULL, 0) && errno == ESRCH))
		return fail(failure, -ESRCH, "there is no process %d; check the pid", pid);
	opened.inode = status.st_ino;
	prefer_live_thread(&opened);

	*process = opened;
	opened = PROCESS_NONE;
	return 0;
}

int process_reopen(pid_t pid, uint64_t inode, struct process *process)
{
	struct failure ignored;
	int err = process_open(pid, process, &ignored);

	if (err || process->inode == inode)
		return err;
	process_close(process);
	return -ESRCH;
}

int process_copy(const struct process *process, struct process *copy)
{
	*copy = *process;
	copy->pidfd = fcntl(process->pidfd, F_DUPFD_CLOEXEC, 0);
	copy->dir = fcntl(process->dir, F_DUPFD_CLOEXEC, 0);
	return copy->pidfd < 0 || copy->dir < 0 ? -errno : 0;
}

int process_for_each(int (*visit)(const struct process *process, void *data), void *data)
{
	__cleanup(closedirp) DIR *proc = opendir("/proc");
	int err = proc ? 0 : -errno;
	struct dirent *entry;

	while (proc && err >= 0 && (entry = readdir(proc))) {
		__cleanup(process_close) struct process process = PROCESS_NONE;
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		struct failure ignored;

		if (pid > 0 && !process_open(pid, &process, &ignored) && has_memory(process.dir))
			err = visit(&process, data);
	}
	return err < 0 ? err : 0;
}

void process_close(struct process *process)
{
	closep(&process->pidfd);
	closep(&process->dir);
}

FILE *process_fopen(const struct process *process, const char *name)
{
	int fd = openat(process->dir, name, O_RDONLY | O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

	if (!file)
		closep(&fd);
	return file;
}

char *process_name(const struct process *process)
{
	__cleanup(fclosep) FILE *file = process_fopen(process, "comm");
	char name[64];
	size_t length = file ? fread(name, 1, sizeof(name), file) : 0;

	/* The name may hold newlines besides the last. */
	return length ? strndup(name, length - 1) : NULL;
}

char *process_exe(const struct process *process)
{
	char path[PATH_MAX];
	ssize_t length = readlinkat(process->dir, "exe", path, sizeof(path));

	return length > 0 ? strndup(path, length) : NULL;
}

uid_t process_owner(const struct process *process)
{
	struct stat status;

	return fstatat(process->dir, "mem", &status, 0) ? 0 : status.st_uid;
}

uid_t process_user(const struct process *process)
{
	__autoclose int space = openat(process->dir, "ns/user", O_RDONLY | O_CLOEXEC);
	struct stat status;
	uid_t user = 0;

	/* The outermost owner counts. The initial namespace is root's. */
	while (space >= 0) {
		int parent = ioctl(space, NS_GET_PARENT);
		uid_t owner;

		if (!ioctl(space, NS_GET_OWNER_UID, &owner) && owner)
			user = owner;
		close(space);
		space = parent;
	}
	if (user)
		return user;
	return fstat(process->dir, &status) ? 0 : status.st_uid;
}

uint64_t process_auxv(const struct process *process, uint64_t type)
{
	__cleanup(fclosep) FILE *file = process_fopen(process, "auxv");
	uint64_t entry[2];

	while (file && fread(entry, sizeof(entry), 1, file) == 1)
		if (entry[0] == type)
			return entry[1];
	return 0;
}
