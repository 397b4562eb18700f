// SPDX-License-Identifier: GPL-2.0-or-later
#include <bpf/bpf.h>
#include <string.h>

#include "base/timestamp.h"
#include "bpf/records.h"
#include "kernel/exec_watch.h"

#include "bpf/exec_watch.skel.h"

#define DELAY_USEC (USEC_PER_SEC / 2)
#define MAX_WAITING 256

struct batch {
	pid_t pids[MAX_WAITING];
	size_t count;
	bool overflowed;
};

struct exec_watch {
	struct exec_watch_bpf *bpf;
	struct ring_buffer *ring;
	sd_event_source *ring_source, *timer;
	/* Each tick hands over the ripe ones, so a process waits between one and two delays. */
	struct batch fresh, ripe;
	exec_watch_fn function;
	void *data;
};

DEFINE_CLEANUP(struct exec_watch *, exec_watch_stop)

static int on_pid(void *data, void *pid, size_t size)
{
	struct batch *fresh = &((struct exec_watch *)data)->fresh;

	if (fresh->count < MAX_WAITING)
		fresh->pids[fresh->count++] = *(pid_t *)pid;
	else
		fresh->overflowed = true;
	return 0;
}

static void keep_ticking(struct exec_watch *exec_watch)
{
	if ((exec_watch->fresh.count || exec_watch->ripe.count) &&
	    !sd_event_source_get_enabled(exec_watch->timer, NULL)) {
		sd_event_source_set_time_relative(exec_watch->timer, DELAY_USEC);
		sd_event_source_set_enabled(exec_watch->timer, SD_EVENT_ONESHOT);
	}
}

static int on_ring(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct exec_watch *exec_watch = data;

	ring_buffer__consume_n(exec_watch->ring, MAX_WAITING);
	exec_watch->fresh.overflowed |=
		__atomic_exchange_n(&exec_watch->bpf->bss->overflowed, 0, __ATOMIC_RELAXED);
	keep_ticking(exec_watch);
	return 0;
}

static int on_tick(sd_event_source *source, uint64_t now, void *data)
{
	struct exec_watch *exec_watch = data;

	if (exec_watch->ripe.overflowed)
		exec_watch->function(0, exec_watch->data);
	for (size_t i = 0; i < exec_watch->ripe.count; i++)
		exec_watch->function(exec_watch->ripe.pids[i], exec_watch->data);
	exec_watch->ripe = exec_watch->fresh;
	exec_watch->fresh = (struct batch){};
	keep_ticking(exec_watch);
	return 0;
}

int exec_watch_start(sd_event *event, exec_watch_fn function, void *data,
		     struct exec_watch **exec_watch)
{
	__cleanup(exec_watch_stopp) struct exec_watch *started = calloc(1, sizeof(*started));
	int err;

	if (!started)
		return -ENOMEM;
	started->function = function;
	started->data = data;
	started->bpf = exec_watch_bpf__open_and_load();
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
		err = exec_watch_bpf__attach(started->bpf);
	if (err < 0)
		return err;
	*exec_watch = TAKE(started);
	return 0;
}

void exec_watch_stop(struct exec_watch *exec_watch)
{
	if (!exec_watch)
		return;
	sd_event_source_disable_unref(exec_watch->timer);
	sd_event_source_disable_unref(exec_watch->ring_source);
	ring_buffer__free(exec_watch->ring);
	exec_watch_bpf__destroy(exec_watch->bpf);
	free(exec_watch);
}

int exec_watch_set_policy(struct exec_watch *exec_watch, const struct policy *policy)
{
	int map = bpf_map__fd(exec_watch->bpf->maps.watched), err = 0;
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
