// SPDX-License-Identifier: GPL-2.0-or-later
/* Each running job has a thread, which tells the loop through an eventfd when it has finished. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/cleanup.h"
#include "base/job.h"
#include "base/timestamp.h"

/* A queue exists only while it has jobs, and its first job is the running one. */
struct queue {
	TAILQ_ENTRY(queue) link;
	STAILQ_HEAD(, job) jobs;
	size_t count;
	struct job *running;
	pthread_t thread;
	bool has_thread, has_run;
	int finished;
};

struct job_queues {
	TAILQ_HEAD(, queue) queues;
	sd_event_source *source;
	int finished; /* an eventfd that counts the queues with has_run set */
};

DEFINE_CLEANUP(struct job_queues *, job_queues_free)

int thread_start(pthread_t *thread, void *(*run)(void *), void *data)
{
	sigset_t all, previous;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	err = pthread_create(thread, NULL, run, data);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return -err;
}

static void report_finished(struct queue *queue)
{
	__atomic_store_n(&queue->has_run, true, __ATOMIC_RELEASE);
	eventfd_write(queue->finished, 1);
}

static void *run_in_thread(void *data)
{
	struct queue *queue = data;

	queue->running->run(queue->running->data);
	report_finished(queue);
	return NULL;
}

static void start_first(struct queue *queue)
{
	queue->running = STAILQ_FIRST(&queue->jobs);
	queue->has_run = false;
	queue->has_thread = !thread_start(&queue->thread, run_in_thread, queue);
	if (!queue->has_thread)
		report_finished(queue);
}

static void finish_first(struct job_queues *jobs, struct queue *queue)
{
	struct job *job = queue->running;

	if (queue->has_thread)
		pthread_join(queue->thread, NULL);
	STAILQ_REMOVE_HEAD(&queue->jobs, link);
	TAILQ_REMOVE(&jobs->queues, queue, link);
	if (--queue->count) {
		/* The other queues have their turn first. */
		TAILQ_INSERT_TAIL(&jobs->queues, queue, link);
		start_first(queue);
	} else {
		free(queue);
	}
	job->done(job->data);
}

static int on_finished(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct job_queues *jobs = data;
	struct queue *queue = TAILQ_FIRST(&jobs->queues);
	eventfd_t one;

	if (eventfd_read(fd, &one))
		return 0;
	while (!__atomic_load_n(&queue->has_run, __ATOMIC_ACQUIRE))
		queue = TAILQ_NEXT(queue, link);
	finish_first(jobs, queue);
	return 0;
}

int job_queues_new(sd_event *event, struct job_queues **jobs)
{
	__cleanup(job_queues_freep) struct job_queues *made = calloc(1, sizeof(*made));
	int err;

	if (!made)
		return -ENOMEM;
	TAILQ_INIT(&made->queues);
	made->finished = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
	if (made->finished < 0)
		return -errno;
	err = sd_event_add_io(event, &made->source, made->finished, EPOLLIN, on_finished, made);
	if (err < 0)
		return err;
	*jobs = TAKE(made);
	return 0;
}

void job_queues_free(struct job_queues *jobs)
{
	if (!jobs || !TAILQ_EMPTY(&jobs->queues))
		return;
	sd_event_source_disable_unref(jobs->source);
	closep(&jobs->finished);
	free(jobs);
}

static struct queue *find_queue(const struct job_queues *jobs, enum job_kind kind, uint32_t user)
{
	struct queue *queue = TAILQ_FIRST(&jobs->queues);

	while (queue && (queue->running->kind != kind || queue->running->user != user))
		queue = TAILQ_NEXT(queue, link);
	return queue;
}

static void enqueue(struct queue *queue, struct job *job)
{
	struct job *before = STAILQ_FIRST(&queue->jobs);

	if (!before || !job->is_urgent) {
		STAILQ_INSERT_TAIL(&queue->jobs, job, link);
		return;
	}
	while (STAILQ_NEXT(before, link) && STAILQ_NEXT(before, link)->is_urgent)
		before = STAILQ_NEXT(before, link);
	STAILQ_INSERT_AFTER(&queue->jobs, before, job, link);
}

int job_add(struct job_queues *jobs, struct job *job)
{
	struct queue *queue = find_queue(jobs, job->kind, job->user);

	if (!queue) {
		queue = calloc(1, sizeof(*queue));
		if (!queue)
			return -ENOMEM;
		queue->finished = jobs->finished;
		STAILQ_INIT(&queue->jobs);
		TAILQ_INSERT_TAIL(&jobs->queues, queue, link);
	}
	enqueue(queue, job);
	if (!queue->count++)
		start_first(queue);
	return 0;
}

size_t job_count(const struct job_queues *jobs, enum job_kind kind, uint32_t user)
{
	const struct queue *queue = find_queue(jobs, kind, user);

	return queue ? queue->count : 0;
}

size_t job_count_all(const struct job_queues *jobs, enum job_kind kind)
{
	size_t count = 0;

	for (const struct queue *queue = TAILQ_FIRST(&jobs->queues); queue;
	     queue = TAILQ_NEXT(queue, link))
		count += queue->running->kind == kind ? queue->count : 0;
	return count;
}

bool job_wait(struct job_queues *jobs, int64_t deadline)
{
	int64_t left = deadline - clock_usec(CLOCK_MONOTONIC);

	if (left <= 0 || poll(&(struct pollfd){ .fd = jobs->finished, .events = POLLIN }, 1,
			      (int)(left / 1000)) <= 0)
		return false;
	on_finished(NULL, jobs->finished, EPOLLIN, jobs);
	return true;
}
