// SPDX-License-Identifier: GPL-2.0-or-later
/* Listens to the module's process events, through the rings of process_events.bpf.c. */
#include <bpf/bpf.h>
#include <string.h>

#include "base/timestamp.h"
#include "bpf/process_events.h"
#include "kernel/module.h"
#include "kernel/process_events.h"

#include "bpf/process_events.skel.h"

/* A ring gets this many events in a turn of the loop, so a full one does not delay the others. */
#define EVENTS_PER_TURN 16
#define EVENTS_WITHOUT_RULES (1U << MTECTL_EVENT_LOAD | 1U << MTECTL_EVENT_FILTER)

struct ring {
	struct process_events *events;
	struct ring_buffer *buffer;
	sd_event_source *source;
};

struct process_events {
	struct process_events_bpf *bpf;
	/* Of our own, because closing it is what ends the holds. */
	struct module *module;
	struct ring rings[RING_COUNT];
	sd_event_source *lost_source;
	uint32_t generation;
	process_event_fn function;
	void *data;
};

DEFINE_CLEANUP(struct process_events *, process_events_stop)

static enum process_event_kind kind_of(const struct event_record *record)
{
	switch (record->kind) {
	case MTECTL_EVENT_EXEC:
		return PROCESS_EVENT_EXEC;
	case MTECTL_EVENT_LOAD:
		return PROCESS_EVENT_LOAD;
	case MTECTL_EVENT_FILTER:
		return PROCESS_EVENT_FILTER;
	default:
		return PROCESS_EVENT_MOVED;
	}
}

static bool has_timed_out(const struct event_record *record)
{
	return clock_usec(CLOCK_MONOTONIC) - (int64_t)(record->time_ns / 1000) >
	       MTECTL_EVENT_TIMEOUT_MS * 1000LL;
}

static int on_record(void *data, void *bytes, size_t size)
{
	const struct event_record *record = bytes;
	struct process_events *events = data;
	struct process_event event = { kind_of(record), (pid_t)record->pid, record->pid_inode,
				       record->hold };

	/* The process runs by now, and the module has repeated the event without a hold. */
	if (!record->hold || !has_timed_out(record))
		events->function(&event, events->data);
	return 0;
}

static int on_lost(sd_event_source *source, void *data)
{
	struct process_events *events = data;

	events->function(&(struct process_event){ .kind = PROCESS_EVENT_LOST }, events->data);
	return 0;
}

static int on_ring(sd_event_source *source, int fd, uint32_t ready, void *data)
{
	struct ring *ring = data;
	struct process_events *events = ring->events;

	ring_buffer__consume_n(ring->buffer, EVENTS_PER_TURN);
	if (__atomic_exchange_n(&events->bpf->bss->overflowed, 0, __ATOMIC_RELAXED))
		sd_event_source_set_enabled(events->lost_source, SD_EVENT_ONESHOT);
	return 0;
}

static int open_rings(struct process_events *events, sd_event *loop)
{
	const struct bpf_map *maps[RING_COUNT] = {
		[RING_ROOT] = events->bpf->maps.root_ring,
		[RING_SYSTEM_USERS] = events->bpf->maps.system_ring,
		[RING_OTHER_USERS] = events->bpf->maps.other_ring,
	};

	for (size_t i = 0; i < RING_COUNT; i++) {
		struct ring *ring = &events->rings[i];
		int fd = bpf_map__fd(maps[i]), err;

		ring->events = events;
		ring->buffer = ring_buffer__new(fd, on_record, events, NULL);
		if (!ring->buffer)
			return -errno;
		err = sd_event_add_io(loop, &ring->source, fd, EPOLLIN, on_ring, ring);
		if (err < 0)
			return err;
	}
	return 0;
}

/* A scan is costly, and any user can fill a ring, so losses are reported at a limited rate. */
static int add_lost_source(struct process_events *events, sd_event *loop)
{
	int err = sd_event_add_defer(loop, &events->lost_source, on_lost, events);

	if (err < 0)
		return err;
	err = sd_event_source_set_ratelimit(events->lost_source, USEC_PER_SEC, 1);
	if (err < 0)
		return err;
	return sd_event_source_set_enabled(events->lost_source, SD_EVENT_OFF);
}

static int load_programs(struct process_events *events)
{
	events->bpf = process_events_bpf__open_and_load();
	if (!events->bpf)
		return -errno;
	events->bpf->bss->daemon_pid = getpid();
	/* set_rules_attached() sees to this one. */
	bpf_program__set_autoattach(events->bpf->progs.on_move, false);
	return 0;
}

int process_events_start(sd_event *loop, process_event_fn function, void *data,
			 struct process_events **events)
{
	__cleanup(process_events_stopp) struct process_events *started =
		calloc(1, sizeof(*started));
	int err;

	if (!started)
		return -ENOMEM;
	started->function = function;
	started->data = data;
	err = module_connect(&started->module);
	if (err)
		return err;
	if (!(module_features(started->module) & MTECTL_FEATURE_EVENTS))
		return -EOPNOTSUPP;
	/* First, so that a second listener never attaches and accepts the events of the first. */
	err = module_listen(started->module, EVENTS_WITHOUT_RULES);
	if (err)
		return err;

	err = load_programs(started);
	if (err)
		return err;
	err = add_lost_source(started, loop);
	if (err < 0)
		return err;
	err = open_rings(started, loop);
	if (err)
		return err;
	err = process_events_bpf__attach(started->bpf);
	if (err)
		return err;
	*events = TAKE(started);
	return 0;
}

void process_events_stop(struct process_events *events)
{
	if (!events)
		return;
	module_disconnect(events->module);
	for (size_t i = 0; i < RING_COUNT; i++) {
		sd_event_source_disable_unref(events->rings[i].source);
		ring_buffer__free(events->rings[i].buffer);
	}
	sd_event_source_disable_unref(events->lost_source);
	process_events_bpf__destroy(events->bpf);
	free(events);
}

static bool rule_protects(const struct rule *rule)
{
	return rule_setting(rule).mode != MTECTL_CHECK_OFF;
}

static int watch_name(struct process_events *events, const char *path, bool protects)
{
	int map = bpf_map__fd(events->bpf->maps.watched);
	struct watched_name old, value = { events->generation, protects };
	const char *name = basename(path);
	char key[WATCHED_NAME_SIZE] = {};

	if (!*name)
		return 0;
	snprintf(key, sizeof(key), "%.*s", (int)strcspn(name, "@") + 1, name);
	if (!bpf_map_lookup_elem(map, key, &old) && old.generation == value.generation)
		return 0;
	return bpf_map_update_elem(map, key, &value, BPF_ANY);
}

/* Adds the names of the rules that protect, or of those that exempt. The first to add one wins. */
static int watch_rules(struct process_events *events, const struct policy *policy, bool protects)
{
	for (size_t i = 0; i < policy->count; i++) {
		const struct rule *rule = &policy->rules[i];
		int err;

		if (rule_protects(rule) != protects)
			continue;
		err = watch_name(events, rule->pattern, protects);
		if (err)
			return err;
		err = watch_name(events, rule->alias, protects);
		if (err)
			return err;
	}
	return 0;
}

static void forget_old_names(struct process_events *events)
{
	int map = bpf_map__fd(events->bpf->maps.watched);
	char key[WATCHED_NAME_SIZE], next[WATCHED_NAME_SIZE];
	bool has_next = !bpf_map_get_next_key(map, NULL, next);
	struct watched_name value;

	while (has_next) {
		memcpy(key, next, sizeof(key));
		has_next = !bpf_map_get_next_key(map, key, next);
		if (!bpf_map_lookup_elem(map, key, &value) &&
		    value.generation != events->generation)
			bpf_map_delete_elem(map, key);
	}
}

/* Without rules, nothing of ours runs at an exec or a move. */
static int set_rules_attached(struct process_events *events, const struct policy *policy)
{
	struct bpf_link **moves = &events->bpf->links.on_move;
	uint32_t kinds = EVENTS_WITHOUT_RULES;

	if (!policy->count) {
		bpf_link__destroy(TAKE(*moves));
	} else if (!*moves) {
		*moves = bpf_program__attach(events->bpf->progs.on_move);
		if (!*moves)
			return -errno;
	}
	for (size_t i = 0; i < policy->count; i++)
		if (rule_protects(&policy->rules[i]))
			kinds |= 1U << MTECTL_EVENT_EXEC;
	return module_listen(events->module, kinds);
}

/* New names come before the old ones go, so a rule that stays misses no exec. */
int process_events_set_policy(struct process_events *events, const struct policy *policy)
{
	int err;

	events->generation++;
	err = watch_rules(events, policy, true);
	if (err)
		return err;
	err = watch_rules(events, policy, false);
	if (err)
		return err;
	forget_old_names(events);
	return set_rules_attached(events, policy);
}

uint64_t process_events_count_missed(struct process_events *events)
{
	return module_count_missed(events->module);
}
