// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A fault is examined at once, while the module holds its process, and then waits its turn to be
 * symbolised, which can take seconds. Its record leaves the kernel only after it is stored.
 */
#include <bpf/bpf.h>
#include <string.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "fault/examine.h"
#include "fault/pipeline.h"
#include "fault/repeats.h"
#include "fault/symboliser.h"
#include "store/store_sites.h"

#define KNOWN_CRASHES 64
#define SWEEP_USEC USEC_PER_SEC
#define RETRY_USEC (10 * USEC_PER_SEC)
#define STOP_USEC (60 * USEC_PER_SEC)

struct pending_fault {
	LIST_ENTRY(pending_fault) link;
	struct job job;
	struct fault_pipeline *pipeline;
	struct evidence evidence;
	struct target target;
	sd_json_variant *stacks;
};

struct fault_pipeline {
	struct job_queues *jobs;
	struct module *module;
	struct capture *capture;
	struct recorder *recorder;
	struct ring_buffer *ring;
	sd_event_source *ring_source, *sweep_timer;
	LIST_HEAD(, pending_fault) pending; /* no more than the kernel has records */
	bool sweep_is_due;

	/* The latest fault that gave a process a signal. */
	struct crash {
		uint64_t process;
		struct fingerprint bug;
	} crashes[KNOWN_CRASHES];
};

DEFINE_CLEANUP(struct fault_pipeline *, fault_pipeline_stop)

/* A program that protects its own pages takes such faults on purpose. */
static bool is_programs_own(const struct evidence *evidence)
{
	return evidence->record.fault.kind == MTECTL_FAULT_PAGE &&
	       evidence->diagnosis.cause != CAUSE_USE_AFTER_FREE &&
	       !evidence->diagnosis.block.frame.pool[0];
}

static int save(struct fault_pipeline *pipeline, struct evidence *evidence, sd_json_variant *stacks)
{
	const struct mtectl_fault *fault = &evidence->record.fault;
	struct crash *crash = &pipeline->crashes[fault->pid_inode % KNOWN_CRASHES];
	__autojson sd_json_variant *report = NULL, *bare = NULL;

	if (evidence->record.in_signal_handler && crash->process == fault->pid_inode)
		evidence->follows = crash->bug;
	if ((!stacks && report_bare_stacks(evidence, &bare) < 0) ||
	    report_build(evidence, stacks ?: bare, &report))
		return -ENOMEM;
	if (!fault->audit && fault->kind != MTECTL_FAULT_SYSCALL) {
		crash->process = fault->pid_inode;
		strlcpy(crash->bug.text, json_string(report, "bug"), sizeof(crash->bug.text));
	}
	return recorder_add(
		pipeline->recorder, report,
		(struct provenance){ evidence->epoch, evidence->record.site, 0, fault->owner });
}

static void schedule_sweep(struct fault_pipeline *pipeline, uint64_t delay)
{
	if (!sd_event_source_get_enabled(pipeline->sweep_timer, NULL)) {
		sd_event_source_set_time_relative(pipeline->sweep_timer, delay);
		sd_event_source_set_enabled(pipeline->sweep_timer, SD_EVENT_ONESHOT);
	}
	pipeline->sweep_is_due = true;
}

static int on_sweep(sd_event_source *source, uint64_t now, void *data)
{
	struct fault_pipeline *pipeline = data;

	pipeline->sweep_is_due = false;
	if (repeats_collect(pipeline->capture, pipeline->recorder, true))
		schedule_sweep(pipeline, RETRY_USEC);
	return 0;
}

static void finish_item(void *data)
{
	__autofree struct pending_fault *item = data;
	struct fault_pipeline *pipeline = item->pipeline;

	if (!is_programs_own(&item->evidence) && save(pipeline, &item->evidence, item->stacks))
		__atomic_fetch_add(&pipeline->capture->state->dropped, 1, __ATOMIC_RELAXED);
	capture_delete_record(pipeline->capture, &item->evidence.record);
	LIST_REMOVE(item, link);
	sd_json_variant_unref(item->stacks);
	target_close(&item->target);
	schedule_sweep(pipeline, SWEEP_USEC);
}

static void start_step(struct pending_fault *item, enum job_kind kind, void (*run)(void *),
		       void (*done)(void *))
{
	item->job = (struct job){ kind, item->evidence.record.user, run, done, .data = item };
	if (job_add(item->pipeline->jobs, &item->job))
		finish_item(item);
}

static void symbolise_item(void *data)
{
	struct pending_fault *item = data;
	int err = is_programs_own(&item->evidence) ?
			  0 :
			  symbolise(&item->target, &item->evidence, &item->stacks);

	if (err < 0)
		log_error(err, "Cannot symbolise a fault: %m");
	/* Even closing a file waits for its file system. */
	target_close(&item->target);
}

static void on_examined(void *item)
{
	start_step(item, JOB_SYMBOLISE, symbolise_item, finish_item);
}

static void examine_item(void *data)
{
	struct pending_fault *item = data;

	examine(&item->evidence, &item->target);
}

static bool is_queued(struct fault_pipeline *pipeline, uint64_t id)
{
	for (struct pending_fault *item = LIST_FIRST(&pipeline->pending); item;
	     item = LIST_NEXT(item, link))
		if (item->evidence.record.id == id)
			return true;
	return false;
}

/* A record that is still being written is passed over; its notice will come. */
static void take_record(struct fault_pipeline *pipeline, uint64_t id)
{
	struct capture_state *state = pipeline->capture->state;
	__autofree struct pending_fault *item = calloc(1, sizeof(*item));
	struct evidence *evidence = item ? &item->evidence : NULL;

	if (!item || is_queued(pipeline, id) ||
	    bpf_map_lookup_elem(pipeline->capture->records, &id, &evidence->record) ||
	    !evidence->record.id)
		return;
	evidence->epoch = state->epoch;
	evidence->time = timestamp_from_boot(evidence->record.boot_ns);
	evidence->diagnosis.address = evidence->record.fault.address;
	if (id > state->last_examined)
		state->last_examined = id;

	item->target = TARGET_NONE;
	item->pipeline = pipeline;
	LIST_INSERT_HEAD(&pipeline->pending, item, link);
	start_step(TAKE(item), JOB_EXAMINE, examine_item, on_examined);
}

static int on_notice(void *pipeline, void *notice, size_t size)
{
	if (*(uint64_t *)notice == NOTICE_REPEATS)
		schedule_sweep(pipeline, SWEEP_USEC);
	else
		take_record(pipeline, *(uint64_t *)notice);
	return 0;
}

static int on_ring(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct fault_pipeline *pipeline = data;

	ring_buffer__consume_n(pipeline->ring, 1);
	return 0;
}

/* Their notices may have gone to a daemon that was killed. */
static void take_over(struct fault_pipeline *pipeline)
{
	uint64_t ids[MAX_RECORDS];
	size_t count = capture_list(pipeline->capture->records, ids, MAX_RECORDS);
	struct failure ignored;
	struct store *store;

	if (!recorder_store(pipeline->recorder, &store, &ignored))
		store_sites_forget_others(store, pipeline->capture->state->epoch);
	for (size_t i = 0; i < count; i++)
		take_record(pipeline, ids[i]);
	schedule_sweep(pipeline, SWEEP_USEC);
}

int fault_pipeline_start(sd_event *event, struct job_queues *jobs, struct module *module,
			 struct capture *capture, struct recorder *recorder,
			 struct fault_pipeline **pipeline)
{
	__cleanup(fault_pipeline_stopp) struct fault_pipeline *started =
		calloc(1, sizeof(*started));
	int err;

	if (!started)
		return -ENOMEM;
	*started = (struct fault_pipeline){ jobs, module, capture, .recorder = recorder };

	started->ring = ring_buffer__new(capture->notices, on_notice, started, NULL);
	if (!started->ring)
		return -errno;
	err = sd_event_add_io(event, &started->ring_source, ring_buffer__epoll_fd(started->ring),
			      EPOLLIN, on_ring, started);
	if (err >= 0)
		err = sd_event_add_time_relative(event, &started->sweep_timer, CLOCK_MONOTONIC,
						 SWEEP_USEC, 0, on_sweep, started);
	if (err >= 0)
		err = capture_start_holding(capture);
	if (err < 0)
		return err;
	take_over(started);
	*pipeline = TAKE(started);
	return 0;
}

static void collect_due_repeats(struct fault_pipeline *pipeline)
{
	if (pipeline->sweep_is_due || pipeline->capture->state->has_repeats)
		repeats_collect(pipeline->capture, pipeline->recorder, false);
}

/* What was read from a held process cannot be read again, so those reports are finished. */
void fault_pipeline_stop(struct fault_pipeline *pipeline)
{
	int64_t deadline = clock_usec(CLOCK_MONOTONIC) + STOP_USEC;

	if (!pipeline)
		return;
	capture_stop_holding(pipeline->capture);
	pipeline->ring_source = sd_event_source_disable_unref(pipeline->ring_source);
	if (pipeline->ring)
		ring_buffer__consume_n(pipeline->ring, MAX_RECORDS);
	while (!LIST_EMPTY(&pipeline->pending) && job_wait(pipeline->jobs, deadline))
		continue;
	collect_due_repeats(pipeline);

	sd_event_source_disable_unref(pipeline->sweep_timer);
	ring_buffer__free(pipeline->ring);
	free(pipeline);
}

struct backlog fault_pipeline_settle(struct fault_pipeline *pipeline, uid_t viewer, int64_t pid)
{
	uint64_t ids[MAX_RECORDS];
	struct backlog backlog = {};

	collect_due_repeats(pipeline);
	/* Each item has a record. One without a item is brand new, and may be anyone's. */
	backlog.pending = capture_list(pipeline->capture->records, ids, MAX_RECORDS);
	for (struct pending_fault *item = LIST_FIRST(&pipeline->pending); item;
	     item = LIST_NEXT(item, link)) {
		const struct fault_record *record = &item->evidence.record;

		if ((viewer && record->fault.owner != viewer) || (pid && record->pid != pid))
			backlog.pending--;
		else if (!viewer && !pid && record->user >= SYSTEM_USERS)
			backlog.foreign++;
	}
	backlog.dropped = pipeline->capture->state->dropped + module_count_lost(pipeline->module);
	return backlog;
}
