// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Process events have a thread and a loop of their own, since the main loop can spend seconds in
 * the store. That loop runs under @mutex, and none of its handlers blocks.
 */
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/timestamp.h"
#include "enforce/auto_attach.h"
#include "enforce/catch_up.h"
#include "enforce/holds.h"

#define POLL_USEC (5 * USEC_PER_SEC)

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
	sd_event_source *poll_timer; /* while there are rules, and no events to be had */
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

static int on_poll(sd_event_source *timer, uint64_t now, void *data)
{
	struct auto_attach *auto_attach = data;

	catch_up_scan(&auto_attach->catch_up);
	sd_event_source_set_time_relative(timer, POLL_USEC);
	return sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

void auto_attach_watch(struct auto_attach *auto_attach, const struct policy *policy)
{
	int err;

	pthread_mutex_lock(&auto_attach->mutex);
	err = watch(auto_attach, policy);
	auto_attach->poll_timer = sd_event_source_disable_unref(auto_attach->poll_timer);
	if (err && policy->count)
		sd_event_add_time_relative(auto_attach->event, &auto_attach->poll_timer,
					   CLOCK_MONOTONIC, POLL_USEC, 0, on_poll, auto_attach);
	pthread_mutex_unlock(&auto_attach->mutex);
	if (err)
		log_error(
			err,
			"Cannot hold processes as they start, so rules reach them seconds late: %s",
			err == -EOPNOTSUPP ?
				"the loaded module is too old; reboot, or see mtectld(8)" :
				strerror(-err));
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
	auto_attach->catch_up = (struct catch_up){ .event = auto_attach->event,
						   .jobs = auto_attach->jobs,
						   .has_lost_events = true };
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
