// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Process events have a thread and a loop of their own, since the main loop can spend seconds in
 * the store. That loop runs under @mutex, and none of its handlers blocks.
 */
#include <poll.h>
#include <sys/eventfd.h>

#include "base/timestamp.h"
#include "enforce/auto_attach.h"
#include "enforce/catch_up.h"
#include "enforce/holds.h"

struct auto_attach {
	pthread_t thread;
	pthread_mutex_t mutex;
	int stop_fd;
	sd_event *event;
	struct job_queues *jobs;
	struct catch_up catch_up;
	/* These two need the module, and so are made later. */
	struct holds *holds;
	struct process_events *events;
};

static void *run_loop(void *data)
{
	struct auto_attach *auto_attach = data;
	struct pollfd fds[] = { { .fd = auto_attach->stop_fd, .events = POLLIN },
				{ .fd = sd_event_get_fd(auto_attach->event), .events = POLLIN } };

	while (!fds[0].revents) {
		bool was_busy;

		pthread_mutex_lock(&auto_attach->mutex);
		was_busy = sd_event_run(auto_attach->event, 0) > 0;
		pthread_mutex_unlock(&auto_attach->mutex);
		/* Only a turn with nothing to do leaves all sources armed. */
		poll(fds, ARRAY_SIZE(fds), was_busy ? 0 : -1);
	}
	return NULL;
}

static void on_event(const struct process_event *event, void *data)
{
	struct auto_attach *auto_attach = data;

	if (event->hold)
		holds_add(auto_attach->holds, event);
	else
		catch_up_add(event, &auto_attach->catch_up);
}

static int watch(struct auto_attach *auto_attach, const struct policy *policy)
{
	int err = 0;

	if (!auto_attach->holds)
		err = holds_new(auto_attach->event, auto_attach->jobs, catch_up_add,
				&auto_attach->catch_up, &auto_attach->holds);
	if (err)
		return err;
	if (!auto_attach->events)
		err = process_events_start(auto_attach->event, on_event, auto_attach,
					   &auto_attach->events);
	if (err)
		return err;
	return process_events_set_policy(auto_attach->events, policy);
}

void auto_attach_watch(struct auto_attach *auto_attach, const struct policy *policy)
{
	int err;

	pthread_mutex_lock(&auto_attach->mutex);
	err = watch(auto_attach, policy);
	pthread_mutex_unlock(&auto_attach->mutex);
	if (err == -EOPNOTSUPP)
		log_error(
			err,
			"The loaded module is too old to report starts; reboot, or replace it as in mtectld(8)");
	else if (err)
		log_error(err, "Rules will reach new processes only at a reload: %m");
}

void auto_attach_scan(struct auto_attach *auto_attach)
{
	pthread_mutex_lock(&auto_attach->mutex);
	catch_up_scan(&auto_attach->catch_up);
	pthread_mutex_unlock(&auto_attach->mutex);
}

static int open_loop(struct auto_attach *auto_attach)
{
	int err = sd_event_new(&auto_attach->event);

	if (err < 0)
		return err;
	err = job_queues_new(auto_attach->event, &auto_attach->jobs);
	if (err)
		return err;
	auto_attach->catch_up =
		(struct catch_up){ .event = auto_attach->event, .jobs = auto_attach->jobs };
	auto_attach->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (auto_attach->stop_fd < 0)
		return -errno;
	return thread_start(&auto_attach->thread, run_loop, auto_attach);
}

int auto_attach_start(struct auto_attach **auto_attach)
{
	__autofree struct auto_attach *started = malloc(sizeof(*started));
	int err;

	if (!started)
		return -ENOMEM;
	*started = (struct auto_attach){ .mutex = PTHREAD_MUTEX_INITIALIZER, .stop_fd = -1 };
	err = open_loop(started);
	if (err) {
		closep(&started->stop_fd);
		job_queues_free(started->jobs);
		sd_event_unref(started->event);
		return err;
	}
	*auto_attach = TAKE(started);
	return 0;
}

void auto_attach_stop(struct auto_attach *auto_attach)
{
	int64_t deadline = clock_usec(CLOCK_MONOTONIC) + MTECTL_EVENT_TIMEOUT_MS * 1000LL;

	if (!auto_attach)
		return;
	eventfd_write(auto_attach->stop_fd, 1);
	pthread_join(auto_attach->thread, NULL);
	while (auto_attach->holds && holds_are_pending(auto_attach->holds) &&
	       job_wait(auto_attach->jobs, deadline))
		continue;
	process_events_stop(TAKE(auto_attach->events));
}
