// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "cleanup.h"
#include "errand.h"
#include "thread.h"
#include "timestamp.h"

/* Exists while it has errands. The first is under way. */
struct queue {
	TAILQ_ENTRY(queue) link;
	STAILQ_HEAD(, errand) errands;
	size_t count;
	struct errand *running;
	pthread_t thread;
	bool has_thread, has_run;
	int bell;
};

struct errands {
	TAILQ_HEAD(, queue) queues;
	sd_event_source *source;
	int bell; /* counts the queues whose errand has run */
};

DEFINE_CLEANUP(struct errands *, errands_free)

static void ring(struct queue *queue)
{
	__atomic_store_n(&queue->has_run, true, __ATOMIC_RELEASE);
	eventfd_write(queue->bell, 1);
}

static void *run_in_thread(void *data)
{
	struct queue *queue = data;

	queue->running->run(queue->running->data);
	ring(queue);
	return NULL;
}

static void start_first(struct queue *queue)
{
	queue->running = STAILQ_FIRST(&queue->errands);
	queue->has_run = false;
	queue->has_thread = !thread_start(&queue->thread, run_in_thread, queue);
	if (!queue->has_thread)
		ring(queue);
}

static void finish_first(struct errands *errands, struct queue *queue)
{
	struct errand *errand = queue->running;

	if (queue->has_thread)
		pthread_join(queue->thread, NULL);
	STAILQ_REMOVE_HEAD(&queue->errands, link);
	TAILQ_REMOVE(&errands->queues, queue, link);
	if (--queue->count) {
		/* The other queues have their turn first. */
		TAILQ_INSERT_TAIL(&errands->queues, queue, link);
		start_first(queue);
	} else {
		free(queue);
	}
	errand->done(errand->data);
}

static int on_bell(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct errands *errands = data;
	struct queue *queue = TAILQ_FIRST(&errands->queues);
	eventfd_t one;

	if (eventfd_read(fd, &one))
		return 0;
	while (!__atomic_load_n(&queue->has_run, __ATOMIC_ACQUIRE))
		queue = TAILQ_NEXT(queue, link);
	finish_first(errands, queue);
	return 0;
}

int errands_new(sd_event *event, struct errands **errands)
{
	__cleanup(errands_freep) struct errands *made = calloc(1, sizeof(*made));
	int err;

	if (!made)
		return -ENOMEM;
	TAILQ_INIT(&made->queues);
	made->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
	if (made->bell < 0)
		return -errno;
	err = sd_event_add_io(event, &made->source, made->bell, EPOLLIN, on_bell, made);
	if (err < 0)
		return err;
	*errands = TAKE(made);
	return 0;
}

void errands_free(struct errands *errands)
{
	if (!errands || !TAILQ_EMPTY(&errands->queues))
		return;
	sd_event_source_disable_unref(errands->source);
	closep(&errands->bell);
	free(errands);
}

static struct queue *find_queue(const struct errands *errands, enum errand_kind kind, uint32_t user)
{
	struct queue *queue = TAILQ_FIRST(&errands->queues);

	while (queue && (queue->running->kind != kind || queue->running->user != user))
		queue = TAILQ_NEXT(queue, link);
	return queue;
}

int errands_add(struct errands *errands, struct errand *errand)
{
	struct queue *queue = find_queue(errands, errand->kind, errand->user);

	if (!queue) {
		queue = calloc(1, sizeof(*queue));
		if (!queue)
			return -ENOMEM;
		queue->bell = errands->bell;
		STAILQ_INIT(&queue->errands);
		TAILQ_INSERT_TAIL(&errands->queues, queue, link);
	}
	STAILQ_INSERT_TAIL(&queue->errands, errand, link);
	if (!queue->count++)
		start_first(queue);
	return 0;
}

size_t errands_count(const struct errands *errands, enum errand_kind kind, uint32_t user)
{
	const struct queue *queue = find_queue(errands, kind, user);

	return queue ? queue->count : 0;
}

size_t errands_count_all(const struct errands *errands, enum errand_kind kind)
{
	size_t count = 0;

	for (const struct queue *queue = TAILQ_FIRST(&errands->queues); queue;
	     queue = TAILQ_NEXT(queue, link))
		count += queue->running->kind == kind ? queue->count : 0;
	return count;
}

bool errands_wait(struct errands *errands, int64_t deadline)
{
	int64_t left = deadline - clock_usec(CLOCK_MONOTONIC);

	if (left <= 0 || poll(&(struct pollfd){ .fd = errands->bell, .events = POLLIN }, 1,
			      (int)(left / 1000)) <= 0)
		return false;
	on_bell(NULL, errands->bell, EPOLLIN, errands);
	return true;
}
