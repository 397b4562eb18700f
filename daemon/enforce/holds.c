// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each user has a queue, of which one hold for each CPU is worked on at a time. So in a burst of
 * starts the first ones finish in time, and leave their files in the cache for the rest. A job
 * that takes long stops counting, so that nothing waits for a process that is slow or hangs.
 */
#include <sched.h>

#include "base/timestamp.h"
#include "enforce/enforce.h"
#include "enforce/holds.h"
#include "kernel/module.h"

#define SLOW_USEC 50000
#define MAX_RUNNING_OF_USER 64
#define HOLD_USEC (MTECTL_EVENT_TIMEOUT_MS * 1000LL)

struct hold {
	TAILQ_ENTRY(hold) link;
	struct user_queue *queue;
	struct process_event event;
	struct process process;
	int64_t since; /* when it arrived, and then when its job started */
	struct job job;
	int err;
};

TAILQ_HEAD(hold_list, hold);

/* Exists while the user has holds. All lists have the oldest first. */
struct user_queue {
	LIST_ENTRY(user_queue) link;
	struct holds *holds;
	uid_t user;
	/* @loads, with the filters, go first: a start that has been begun has less time left. */
	struct hold_list loads, execs, running;
};

struct holds {
	struct job_queues *jobs;
	struct module *module;
	sd_event_source *timer; /* runs while any hold waits */
	LIST_HEAD(, user_queue) queues;
	size_t cpus;
	process_event_fn on_failure;
	void *data;
};

static void release(struct hold *hold)
{
	struct holds *holds = hold->queue->holds;

	module_release(holds->module, hold->event.hold);
	if (enforce_may_retry(hold->err))
		holds->on_failure(&hold->event, holds->data);
	process_close(&hold->process);
	free(hold);
}

static void run_hold(void *data)
{
	struct hold *hold = data;

	if (hold->event.kind == PROCESS_EVENT_EXEC)
		hold->err = enforce_at_exec(&hold->process);
	else
		hold->err = enforce_refresh(&hold->process);
}

static void schedule(struct user_queue *queue);

static void on_hold_done(void *data)
{
	struct hold *hold = data;
	struct user_queue *queue = hold->queue;

	TAILQ_REMOVE(&queue->running, hold, link);
	release(hold);
	schedule(queue);
}

static bool has_room(const struct user_queue *queue, int64_t now)
{
	size_t running = 0, quick = 0;

	for (const struct hold *hold = TAILQ_FIRST(&queue->running); hold;
	     hold = TAILQ_NEXT(hold, link)) {
		running++;
		quick += now - hold->since < SLOW_USEC;
	}
	return running < MAX_RUNNING_OF_USER && quick < queue->holds->cpus;
}

/* Starts jobs while there is room, and gives up the holds that have run out. */
static void advance(struct user_queue *queue, struct hold_list *waiting, int64_t now)
{
	struct hold *next;

	for (struct hold *hold = TAILQ_FIRST(waiting); hold; hold = next) {
		bool has_expired = now - hold->since >= HOLD_USEC;

		if (!has_expired && !has_room(queue, now))
			return;
		next = TAILQ_NEXT(hold, link);
		TAILQ_REMOVE(waiting, hold, link);
		hold->since = now;
		/* With the pid in place of a user, each process has a job queue to itself. */
		hold->job = (struct job){ JOB_HOLD, hold->event.pid, run_hold, on_hold_done,
					  .data = hold };
		if (has_expired || job_add(queue->holds->jobs, &hold->job))
			release(hold);
		else
			TAILQ_INSERT_TAIL(&queue->running, hold, link);
	}
}

/* May free @queue. */
static void schedule(struct user_queue *queue)
{
	sd_event_source *timer = queue->holds->timer;
	int64_t now = clock_usec(CLOCK_MONOTONIC);

	advance(queue, &queue->loads, now);
	advance(queue, &queue->execs, now);
	if (TAILQ_EMPTY(&queue->loads) && TAILQ_EMPTY(&queue->execs)) {
		if (TAILQ_EMPTY(&queue->running)) {
			LIST_REMOVE(queue, link);
			free(queue);
		}
	} else if (!sd_event_source_get_enabled(timer, NULL)) {
		sd_event_source_set_time(timer, now + SLOW_USEC);
		sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
	}
}

static int on_timer(sd_event_source *source, uint64_t now, void *data)
{
	struct holds *holds = data;
	struct user_queue *next;

	for (struct user_queue *queue = LIST_FIRST(&holds->queues); queue; queue = next) {
		next = LIST_NEXT(queue, link);
		schedule(queue);
	}
	return 0;
}

static struct user_queue *queue_of(struct holds *holds, uid_t user)
{
	struct user_queue *queue = LIST_FIRST(&holds->queues);

	while (queue && queue->user != user)
		queue = LIST_NEXT(queue, link);
	if (queue)
		return queue;
	queue = malloc(sizeof(*queue));
	if (!queue)
		return NULL;
	*queue = (struct user_queue){ .holds = holds, .user = user };
	TAILQ_INIT(&queue->loads);
	TAILQ_INIT(&queue->execs);
	TAILQ_INIT(&queue->running);
	LIST_INSERT_HEAD(&holds->queues, queue, link);
	return queue;
}

static int enqueue(struct holds *holds, const struct process_event *event)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;
	struct user_queue *queue;
	struct hold *hold;
	int err = process_reopen(event->pid, event->pid_inode, &process);

	if (err)
		return err;
	hold = malloc(sizeof(*hold));
	queue = hold ? queue_of(holds, process_user(&process)) : NULL;
	if (!queue) {
		free(hold);
		return -ENOMEM;
	}
	/* The error stands unless the job gets to run. */
	*hold = (struct hold){ .queue = queue,
			       .event = *event,
			       .process = process,
			       .since = clock_usec(CLOCK_MONOTONIC),
			       .err = -EAGAIN };
	process = PROCESS_NONE;
	if (event->kind == PROCESS_EVENT_EXEC)
		TAILQ_INSERT_TAIL(&queue->execs, hold, link);
	else
		TAILQ_INSERT_TAIL(&queue->loads, hold, link);
	schedule(queue);
	return 0;
}

void holds_add(struct holds *holds, const struct process_event *event)
{
	int err = enqueue(holds, event);

	if (err)
		module_release(holds->module, event->hold);
	if (enforce_may_retry(err))
		holds->on_failure(event, holds->data);
}

bool holds_are_pending(const struct holds *holds)
{
	return !LIST_EMPTY(&holds->queues);
}

int holds_new(sd_event *event, struct job_queues *jobs, process_event_fn on_failure, void *data,
	      struct holds **holds)
{
	__cleanup(module_disconnectp) struct module *module = NULL;
	__autofree struct holds *made = malloc(sizeof(*made));
	cpu_set_t cpus;
	int err;

	if (!made)
		return -ENOMEM;
	*made = (struct holds){ .jobs = jobs, .cpus = 1, .on_failure = on_failure, .data = data };
	if (!sched_getaffinity(0, sizeof(cpus), &cpus))
		made->cpus = CPU_COUNT(&cpus);
	err = module_connect(&module);
	if (err)
		return err;
	err = sd_event_add_time(event, &made->timer, CLOCK_MONOTONIC, 0, 1, on_timer, made);
	if (err < 0)
		return err;
	made->module = TAKE(module);
	*holds = TAKE(made);
	return 0;
}
