// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs a call in a thread, and abandons the thread if it sleeps for too long. */
#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <sys/queue.h>

#include "base/cleanup.h"
#include "base/job.h"
#include "base/timestamp.h"
#include "process/timed_call.h"

/* The limits count only those ticks at which the thread is found asleep. */
#define TICK_USEC 100000
#define READ_TICKS 50
/* A change waits for a worker, which has a limit of its own. */
#define CHANGE_TICKS 200
/* A stuck call keeps its thread until the file system answers, even if its process exits. */
#define MAX_STUCK_OF_USER 4

struct timed_call {
	LIST_ENTRY(timed_call) link;
	struct process process;
	timed_call_fn function;
	uid_t user;
	pid_t thread_id;
	bool is_committed, has_ended, is_stuck;
	int err;
	struct failure failure;
	max_align_t data[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, timed_call) stuck;

static void timed_call_free(struct timed_call *call)
{
	process_close(&call->process);
	free(call);
}

static void *run(void *data)
{
	struct timed_call *call = data;
	bool is_stuck;

	__atomic_store_n(&call->thread_id, gettid(), __ATOMIC_RELAXED);
	call->err = call->function(call, &call->process, call->data, &call->failure);

	pthread_mutex_lock(&lock);
	call->has_ended = true;
	is_stuck = call->is_stuck;
	if (is_stuck)
		LIST_REMOVE(call, link);
	pthread_mutex_unlock(&lock);

	if (is_stuck && call->is_committed)
		log_notice("Process %d no longer hangs, and %s changed", call->process.pid,
			   call->err ? "was not" : "has been");
	if (is_stuck)
		timed_call_free(call);
	return NULL;
}

bool timed_call_commit(struct timed_call *call)
{
	bool is_committed;

	pthread_mutex_lock(&lock);
	is_committed = !call->is_stuck;
	call->is_committed = is_committed;
	pthread_mutex_unlock(&lock);
	return is_committed;
}

/* A large process takes long to read, and a busy host makes it longer, but neither is a hang. */
static bool is_asleep(const struct timed_call *call)
{
	char path[64], text[64] = "", *name_end;
	__autoclose int fd = -1;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat",
		 __atomic_load_n(&call->thread_id, __ATOMIC_RELAXED));
	fd = open(path, O_RDONLY | O_CLOEXEC);
	name_end = read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : NULL;
	return name_end && strncmp(name_end, ") R", 3) != 0;
}

static bool ends_within_a_tick(pthread_t thread)
{
	int64_t usec = clock_usec(CLOCK_MONOTONIC) + TICK_USEC;
	struct timespec deadline = { usec / USEC_PER_SEC, usec % USEC_PER_SEC * 1000 };

	return !pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline);
}

static int explain_hang(const struct process *process, bool is_committed, struct failure *failure)
{
	return fail(failure, -ETIME, "process %d hangs in the kernel%s; see /proc/%d/stack",
		    process->pid, is_committed ? ", and may yet be changed when it wakes" : "",
		    process->pid);
}

/* After an error @call must not be used: its thread frees it if it ever wakes. */
static int give_up_after(struct timed_call *call, unsigned int ticks, struct failure *failure)
{
	int err = 0;

	pthread_mutex_lock(&lock);
	if (!call->has_ended && ticks >= (call->is_committed ? CHANGE_TICKS : READ_TICKS)) {
		call->is_stuck = true;
		call->user = process_user(&call->process);
		LIST_INSERT_HEAD(&stuck, call, link);
		err = explain_hang(&call->process, call->is_committed, failure);
	}
	pthread_mutex_unlock(&lock);
	return err;
}

static int check_stuck(const struct process *process, struct failure *failure)
{
	size_t of_user = 0;
	uid_t user;
	int err = 0;

	pthread_mutex_lock(&lock);
	user = LIST_EMPTY(&stuck) ? 0 : process_user(process);
	for (struct timed_call *call = LIST_FIRST(&stuck); call; call = LIST_NEXT(call, link)) {
		of_user += call->user == user;
		if (call->process.inode == process->inode)
			err = explain_hang(process, false, failure);
	}
	pthread_mutex_unlock(&lock);
	if (!err && of_user >= MAX_STUCK_OF_USER)
		return fail(failure, -ETIME,
			    "other processes of the user of process %d hang in the kernel; "
			    "repair their file system first",
			    process->pid);
	return err;
}

int timed_call_run(const struct process *process, timed_call_fn function, void *data, size_t size,
		   struct failure *failure)
{
	int err = check_stuck(process, failure);
	unsigned int ticks = 0;
	struct timed_call *call;
	pthread_t thread;

	if (err)
		return err;
	call = calloc(1, sizeof(*call) + size);
	if (!call)
		return fail(failure, -ENOMEM, "%m");
	call->function = function;
	memcpy(call->data, data, size);
	err = process_copy(process, &call->process);
	if (!err)
		err = thread_start(&thread, run, call);
	if (err) {
		timed_call_free(call);
		return fail(failure, err, "cannot look at process %d: %m; try again", process->pid);
	}

	while (!ends_within_a_tick(thread)) {
		ticks += is_asleep(call);
		err = give_up_after(call, ticks, failure);
		if (err) {
			pthread_detach(thread);
			return err;
		}
	}
	memcpy(data, call->data, size);
	err = call->err;
	if (err)
		*failure = call->failure;
	timed_call_free(call);
	return err;
}
