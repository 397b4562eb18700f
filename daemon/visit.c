// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <sys/queue.h>

#include "cleanup.h"
#include "thread.h"
#include "timestamp.h"
#include "visit.h"

#define TICK_USEC 100000
#define TICKS_TO_LOOK 50
/* A change waits for a worker, which has a limit of its own. */
#define TICKS_TO_CHANGE 200
/* Each keeps a thread, and outlives its process if the file system does. */
#define MAX_STUCK_OF_USER 4

struct visit {
	LIST_ENTRY(visit) link;
	struct process process;
	visit_fn function;
	uid_t user;
	pid_t thread_id;
	bool is_committed, has_ended, is_stuck;
	int err;
	struct failure failure;
	max_align_t data[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, visit) stuck;

static void visit_free(struct visit *visit)
{
	process_close(&visit->process);
	free(visit);
}

static void *run(void *data)
{
	struct visit *visit = data;
	bool is_stuck;

	__atomic_store_n(&visit->thread_id, gettid(), __ATOMIC_RELAXED);
	visit->err = visit->function(visit, &visit->process, visit->data, &visit->failure);

	pthread_mutex_lock(&lock);
	visit->has_ended = true;
	is_stuck = visit->is_stuck;
	if (is_stuck)
		LIST_REMOVE(visit, link);
	pthread_mutex_unlock(&lock);

	if (is_stuck && visit->is_committed)
		log_notice("Process %d no longer hangs, and %s changed", visit->process.pid,
			   visit->err ? "was not" : "has been");
	if (is_stuck)
		visit_free(visit);
	return NULL;
}

bool visit_commit(struct visit *visit)
{
	bool is_committed;

	pthread_mutex_lock(&lock);
	is_committed = !visit->is_stuck;
	visit->is_committed = is_committed;
	pthread_mutex_unlock(&lock);
	return is_committed;
}

/* A large process takes long to read, and a busy host makes it longer, but neither is a hang. */
static bool is_asleep(const struct visit *visit)
{
	char path[64], text[64] = "", *name_end;
	__autoclose int fd = -1;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat",
		 __atomic_load_n(&visit->thread_id, __ATOMIC_RELAXED));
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

/* On failure the visit belongs to its thread. */
static int give_up_after(struct visit *visit, unsigned int ticks, struct failure *failure)
{
	int err = 0;

	pthread_mutex_lock(&lock);
	if (!visit->has_ended && ticks >= (visit->is_committed ? TICKS_TO_CHANGE : TICKS_TO_LOOK)) {
		visit->is_stuck = true;
		visit->user = process_user(&visit->process);
		LIST_INSERT_HEAD(&stuck, visit, link);
		err = explain_hang(&visit->process, visit->is_committed, failure);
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
	for (struct visit *visit = LIST_FIRST(&stuck); visit; visit = LIST_NEXT(visit, link)) {
		of_user += visit->user == user;
		if (visit->process.inode == process->inode)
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

int visit_process(const struct process *process, visit_fn function, void *data, size_t size,
		  struct failure *failure)
{
	int err = check_stuck(process, failure);
	unsigned int ticks = 0;
	struct visit *visit;
	pthread_t thread;

	if (err)
		return err;
	visit = calloc(1, sizeof(*visit) + size);
	if (!visit)
		return fail(failure, -ENOMEM, "%m");
	visit->function = function;
	memcpy(visit->data, data, size);
	err = process_copy(process, &visit->process) ?: thread_start(&thread, run, visit);
	if (err) {
		visit_free(visit);
		return fail(failure, err, "cannot look at process %d: %m; try again", process->pid);
	}

	while (!ends_within_a_tick(thread)) {
		ticks += is_asleep(visit);
		err = give_up_after(visit, ticks, failure);
		if (err) {
			pthread_detach(thread);
			return err;
		}
	}
	memcpy(data, visit->data, size);
	err = visit->err;
	if (err)
		*failure = visit->failure;
	visit_free(visit);
	return err;
}
