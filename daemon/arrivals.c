// SPDX-License-Identifier: GPL-2.0-or-later
#include <bpf/bpf.h>
#include <string.h>

#include "arrivals.h"
#include "records.h"
#include "timestamp.h"

#include "arrivals.skel.h"

#define DELAY_USEC (USEC_PER_SEC / 2)
#define MAX_WAITING 256

struct batch {
	pid_t pids[MAX_WAITING];
	size_t count;
	bool overflowed;
};

struct arrivals {
	struct arrivals_bpf *bpf;
	struct ring_buffer *ring;
	sd_event_source *ring_source, *timer;
	/* Each tick hands over the ripe ones, so a process waits between one and two delays. */
	struct batch fresh, ripe;
	arrival_fn function;
	void *data;
};

DEFINE_CLEANUP(struct arrivals *, arrivals_stop)

static int on_pid(void *data, void *pid, size_t size)
{
	struct batch *fresh = &((struct arrivals *)data)->fresh;

	if (fresh->count < MAX_WAITING)
		fresh->pids[fresh->count++] = *(pid_t *)pid;
	else
		fresh->overflowed = true;
	return 0;
}

static void keep_ticking(struct arrivals *arrivals)
{
	if ((arrivals->fresh.count || arrivals->ripe.count) &&
	    !sd_event_source_get_enabled(arrivals->timer, NULL)) {
		sd_event_source_set_time_relative(arrivals->timer, DELAY_USEC);
		sd_event_source_set_enabled(arrivals->timer, SD_EVENT_ONESHOT);
	}
}

static int on_ring(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct arrivals *arrivals = data;

	ring_buffer__consume_n(arrivals->ring, MAX_WAITING);
	arrivals->fresh.overflowed |=
		__atomic_exchange_n(&arrivals->bpf->bss->overflowed, 0, __ATOMIC_RELAXED);
	keep_ticking(arrivals);
	return 0;
}

static int on_tick(sd_event_source *source, uint64_t now, void *data)
{
	struct arrivals *arrivals = data;

	if (arrivals->ripe.overflowed)
		arrivals->function(0, arrivals->data);
	for (size_t i = 0; i < arrivals->ripe.count; i++)
		arrivals->function(arrivals->ripe.pids[i], arrivals->data);
	arrivals->ripe = arrivals->fresh;
	arrivals->fresh = (struct batch){};
	keep_ticking(arrivals);
	return 0;
}

int arrivals_start(sd_event *event, arrival_fn function, void *data, struct arrivals **arrivals)
{
	__cleanup(arrivals_stopp) struct arrivals *started = calloc(1, sizeof(*started));
	int err;

	if (!started)
		return -ENOMEM;
	started->function = function;
	started->data = data;
	started->bpf = arrivals_bpf__open_and_load();
	if (started->bpf)
		started->ring = ring_buffer__new(bpf_map__fd(started->bpf->maps.pids), on_pid,
						 started, NULL);
	if (!started->ring)
		return -errno;
	err = sd_event_add_io(event, &started->ring_source, ring_buffer__epoll_fd(started->ring),
			      EPOLLIN, on_ring, started);
	if (err >= 0)
		err = sd_event_add_time_relative(event, &started->timer, CLOCK_MONOTONIC,
						 DELAY_USEC, 1, on_tick, started);
	if (err >= 0)
		err = arrivals_bpf__attach(started->bpf);
	if (err < 0)
		return err;
	*arrivals = TAKE(started);
	return 0;
}

void arrivals_stop(struct arrivals *arrivals)
{
	if (!arrivals)
		return;
	sd_event_source_disable_unref(arrivals->timer);
	sd_event_source_disable_unref(arrivals->ring_source);
	ring_buffer__free(arrivals->ring);
	arrivals_bpf__destroy(arrivals->bpf);
	free(arrivals);
}

int arrivals_watch(struct arrivals *arrivals, const struct policy *policy)
{
	int map = bpf_map__fd(arrivals->bpf->maps.watched), err = 0;
	char key[WATCHED_NAME];

	while (!bpf_map_get_next_key(map, NULL, key) && !bpf_map_delete_elem(map, key))
		continue;
	for (size_t i = 0; i < policy->count * 2 && !err; i++) {
		const struct rule *rule = &policy->rules[i / 2];
		const char *name = basename(i % 2 && *rule->alias ? rule->alias : rule->pattern);

		memset(key, 0, sizeof(key));
		snprintf(key, sizeof(key), "%.*s", (int)strcspn(name, "@") + 1, name);
		err = bpf_map_update_elem(map, key, &(uint8_t){ 1 }, BPF_ANY);
	}
	return err;
}
