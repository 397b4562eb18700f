// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Takes each record through three steps. It is examined at once, while the module holds its
 * process. Then it is symbolised, which can take seconds, and its report goes to the spool.
 *
 * A hold is short, so in a burst the later steps are put off until the user's faults have all been
 * examined. One timer, the sweep, does what is left when no job is under way.
 */
#include <assert.h>
#include <bpf/bpf.h>
#include <string.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "fault/examine.h"
#include "fault/pipeline.h"
#include "fault/repeats.h"
#include "fault/spool.h"
#include "fault/stacks.h"
#include "kernel/record_names.h"
#include "store/store_sites.h"

#define KNOWN_CRASHES 64
#define HOLD_USEC (MTECTL_HOLD_TIMEOUT_MS * 1000LL)
#define SWEEP_USEC USEC_PER_SEC
#define STOP_USEC (60 * USEC_PER_SEC)

static_assert(sizeof(struct fault_notes) <= RECORD_NOTES, "the notes fit their map");

/* One user's examiner. Only that user's JOB_EXAMINE jobs use it, and they run one at a time. */
struct user_examiner {
	LIST_ENTRY(user_examiner) link;
	uint32_t user;
	bool was_used; /* since the last sweep */
	struct examiner examiner;
	struct job closing;
};

struct pending_fault {
	TAILQ_ENTRY(pending_fault) link;
	struct job job;
	struct fault_pipeline *pipeline;
	struct examiner *examiner;
	int64_t held_until; /* at the latest, by CLOCK_BOOTTIME */
	int64_t put_off_at; /* 0 unless it has been examined and has no job */
	struct evidence evidence;
	struct target target;
	sd_json_variant *stacks;
};

struct fault_pipeline {
	struct job_queues *jobs;
	struct module *module;
	struct capture *capture;
	struct recorder *recorder;
	struct spool spool;
	struct ring_buffer *ring;
	sd_event_source *ring_source, *sweep_timer;
	TAILQ_HEAD(, pending_fault) pending; /* oldest first; each has a record in the kernel */
	LIST_HEAD(, user_examiner) examiners;
	int64_t started_at;
	bool has_news; /* there has been a fault since the last sweep that stored everything */

	/* The latest fault that gave a process a signal, for faults in its handler. */
	struct crash {
		uint64_t process;
		struct fingerprint bug;
	} crashes[KNOWN_CRASHES];
};

DEFINE_CLEANUP(struct fault_pipeline *, fault_pipeline_stop)

static void schedule_sweep(struct fault_pipeline *pipeline, uint64_t delay)
{
	if (sd_event_source_get_enabled(pipeline->sweep_timer, NULL))
		return;
	sd_event_source_set_time_relative(pipeline->sweep_timer, delay);
	sd_event_source_set_enabled(pipeline->sweep_timer, SD_EVENT_ONESHOT);
}

static void note_news(struct fault_pipeline *pipeline)
{
	pipeline->has_news = true;
	schedule_sweep(pipeline, SWEEP_USEC);
}

/* An unmarked page may still be ours, from an earlier version or on a kernel without BTI. */
static bool is_deliberate(const struct evidence *evidence)
{
	const struct diagnosis *diagnosis = &evidence->notes.diagnosis;

	return may_be_deliberate(&evidence->record.fault) &&
	       diagnosis->cause != CAUSE_USE_AFTER_FREE && !diagnosis->block.frame.pool[0];
}

/* What the record says by itself, for a process that could not be examined. */
static enum cause cause_in_record(const struct mtectl_fault *fault)
{
	if (fault->flags & MTECTL_FAULT_STRIPPED)
		return CAUSE_STRIPPED_TAG;
	/* Trap pages are freed large blocks, whose pointers have no tag, or else a pool's guards. */
	if (fault->flags & MTECTL_FAULT_ON_TRAP && !fault->pointer_tag)
		return CAUSE_USE_AFTER_FREE;
	return CAUSE_UNKNOWN;
}

/* NULL if there is no memory. */
static sd_json_variant *make_report(struct pending_fault *item)
{
	struct evidence *evidence = &item->evidence;
	const struct mtectl_fault *fault = &evidence->record.fault;
	struct crash *crash = &item->pipeline->crashes[fault->pid_inode % KNOWN_CRASHES];
	sd_json_variant *report;

	if (evidence->notes.diagnosis.cause == CAUSE_UNKNOWN)
		evidence->notes.diagnosis.cause = cause_in_record(fault);
	if (evidence->record.in_signal_handler && crash->process == fault->pid_inode)
		evidence->follows = crash->bug;
	if (!item->stacks && stacks_bare(evidence, &item->stacks) < 0)
		return NULL;
	if (report_build(evidence, item->stacks, &report))
		return NULL;
	if (!fault->audit && fault->syscall < 0 && !(fault->flags & MTECTL_FAULT_STRIPPED)) {
		crash->process = fault->pid_inode;
		strlcpy(crash->bug.text, json_string(report, "bug"), sizeof(crash->bug.text));
	}
	return report;
}

static void finish(void *data)
{
	__autofree struct pending_fault *item = data;
	struct fault_pipeline *pipeline = item->pipeline;
	const struct fault_record *record = &item->evidence.record;

	if (is_deliberate(&item->evidence)) {
		capture_delete_record(pipeline->capture, record->id, record->user);
	} else {
		__autojson sd_json_variant *report = make_report(item);

		spool_add(&pipeline->spool, &item->evidence, report);
	}
	TAILQ_REMOVE(&pipeline->pending, item, link);
	sd_json_variant_unref(item->stacks);
	target_close(&item->target);
	note_news(pipeline);
}

static void find_symbols(void *data)
{
	struct pending_fault *item = data;
	int err = 0;

	if (!item->target.maps.count)
		record_target(&item->evidence.record, &item->target);
	if (!is_deliberate(&item->evidence))
		err = stacks_symbolise(&item->target, &item->evidence, &item->stacks);
	if (err < 0)
		log_error(err, "Cannot symbolise a fault: %m");
	/* This is done here and not in the loop, since closing a file waits for its file system. */
	target_close(&item->target);
}

static void start_symbolising(struct pending_fault *item)
{
	item->put_off_at = 0;
	item->job = (struct job){ JOB_SYMBOLISE, item->evidence.record.user, find_symbols, finish,
				  .data = item };
	if (job_add(item->pipeline->jobs, &item->job))
		finish(item);
}

/* Starts on the faults whose user has no more to examine, and on those that have waited long. */
static void resume_put_off(struct fault_pipeline *pipeline)
{
	int64_t long_ago = clock_usec(CLOCK_BOOTTIME) - HOLD_USEC;

	for (struct pending_fault *item = TAILQ_FIRST(&pipeline->pending), *next; item;
	     item = next) {
		next = TAILQ_NEXT(item, link);
		if (!item->put_off_at)
			continue;
		if (item->put_off_at < long_ago ||
		    !job_count(pipeline->jobs, JOB_EXAMINE, item->evidence.record.user))
			start_symbolising(item);
		else
			schedule_sweep(pipeline, SWEEP_USEC);
	}
}

static void on_examined(void *data)
{
	struct pending_fault *item = data;
	struct fault_pipeline *pipeline = item->pipeline;
	const struct evidence *evidence = &item->evidence;

	capture_write_notes(pipeline->capture, evidence->record.id, &evidence->notes,
			    sizeof(evidence->notes));
	item->put_off_at = clock_usec(CLOCK_BOOTTIME);
	resume_put_off(pipeline);
}

static void examine_if_held(void *data)
{
	struct pending_fault *item = data;

	if (clock_usec(CLOCK_BOOTTIME) < item->held_until)
		examine(item->examiner, &item->evidence, &item->target);
}

static struct examiner *examiner_for(struct fault_pipeline *pipeline, uint32_t user)
{
	struct user_examiner *found = LIST_FIRST(&pipeline->examiners);

	while (found && found->user != user)
		found = LIST_NEXT(found, link);
	if (!found) {
		found = calloc(1, sizeof(*found));
		if (!found)
			return NULL;
		found->user = user;
		LIST_INSERT_HEAD(&pipeline->examiners, found, link);
	}
	found->was_used = true;
	return &found->examiner;
}

static void close_examiner(void *data)
{
	examiner_close(&((struct user_examiner *)data)->examiner);
}

/* Ending a worker waits for it, and so is a job too. */
static void retire_idle_examiners(struct fault_pipeline *pipeline)
{
	for (struct user_examiner *idle = LIST_FIRST(&pipeline->examiners), *next; idle;
	     idle = next) {
		next = LIST_NEXT(idle, link);
		if (idle->was_used || job_count(pipeline->jobs, JOB_EXAMINE, idle->user)) {
			idle->was_used = false;
			continue;
		}
		idle->closing = (struct job){ JOB_SYMBOLISE, idle->user, close_examiner, free,
					      .data = idle };
		if (!job_add(pipeline->jobs, &idle->closing))
			LIST_REMOVE(idle, link);
	}
}

static void start_examining(struct pending_fault *item)
{
	const struct fault_record *record = &item->evidence.record;
	struct fault_pipeline *pipeline = item->pipeline;
	int64_t time = (int64_t)(record->boot_ns / 1000);
	bool can_wait = record->fault.flags & MTECTL_FAULT_CAN_WAIT;

	/* The module may have been reloaded before we started, and have used the hold's id again. */
	if (can_wait && time > pipeline->started_at)
		item->held_until = time + MTECTL_HOLD_LIMIT_MS * 1000LL;
	else
		item->held_until = time + HOLD_USEC;
	item->examiner = examiner_for(pipeline, record->user);
	item->job = (struct job){ JOB_EXAMINE, record->user, examine_if_held,
				  on_examined, .data = item, .is_urgent = !can_wait };
	if (!item->examiner || job_add(pipeline->jobs, &item->job))
		start_symbolising(item);
}

static bool is_taken(struct fault_pipeline *pipeline, uint64_t id)
{
	struct spooled_report *spooled;
	struct pending_fault *item;

	TAILQ_FOREACH(item, &pipeline->pending, link)
		if (item->evidence.record.id == id)
			return true;
	STAILQ_FOREACH(spooled, &pipeline->spool.reports, link)
		if (spooled->record_id == id)
			return true;
	return false;
}

/* A record that is still being written is passed over, since its notice is yet to come. */
static void take_record(struct fault_pipeline *pipeline, uint64_t id)
{
	struct capture *capture = pipeline->capture;
	struct pending_fault *item = is_taken(pipeline, id) ? NULL : calloc(1, sizeof(*item));
	struct evidence *evidence;

	if (!item)
		return;
	evidence = &item->evidence;
	if (bpf_map_lookup_elem(capture->records, &id, &evidence->record) || !evidence->record.id) {
		free(item);
		return;
	}
	if (id > capture->state->last_examined)
		capture->state->last_examined = id;
	evidence->epoch = capture->state->epoch;
	item->target = TARGET_NONE;
	item->pipeline = pipeline;
	TAILQ_INSERT_TAIL(&pipeline->pending, item, link);

	/* An earlier daemon may have examined it already. */
	if (capture_read_notes(capture, id, &evidence->notes, sizeof(evidence->notes)) &&
	    evidence->notes.layout == NOTES_LAYOUT) {
		start_symbolising(item);
		return;
	}
	evidence->notes =
		(struct fault_notes){ .layout = NOTES_LAYOUT,
				      .boot_time = timestamp_from_boot(0),
				      .diagnosis.address = evidence->record.fault.address };
	start_examining(item);
}

static int on_notice(void *pipeline, void *notice, size_t size)
{
	if (*(uint64_t *)notice == NOTICE_REPEATS)
		note_news(pipeline);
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

/* Repeats are stored as copies of their site's report, so the spool must be empty first. */
static int store_what_waits(struct fault_pipeline *pipeline, bool tidy)
{
	int err = spool_flush(&pipeline->spool);

	if (err)
		return err;
	return repeats_collect(pipeline->capture, pipeline->recorder, tidy);
}

/* Runs every second while faults come or wait, and once more when all is quiet. */
static int on_sweep(sd_event_source *source, uint64_t now, void *data)
{
	struct fault_pipeline *pipeline = data;
	int err;

	resume_put_off(pipeline);
	retire_idle_examiners(pipeline);
	if (!pipeline->has_news) {
		recorder_flush(pipeline->recorder);
		return 0;
	}
	err = store_what_waits(pipeline, true);
	pipeline->has_news = err;
	schedule_sweep(pipeline, err == -EAGAIN ? 0 : SWEEP_USEC);
	return 0;
}

/* Takes the records whose notices went to an earlier daemon. */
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
	note_news(pipeline);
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
	*started = (struct fault_pipeline){ jobs, module, capture, recorder,
					    .started_at = clock_usec(CLOCK_BOOTTIME) };
	TAILQ_INIT(&started->pending);
	spool_init(&started->spool, capture, recorder);

	started->ring = ring_buffer__new(capture->notices, on_notice, started, NULL);
	if (!started->ring)
		return -errno;
	err = sd_event_add_io(event, &started->ring_source, ring_buffer__epoll_fd(started->ring),
			      EPOLLIN, on_ring, started);
	if (err < 0)
		return err;
	/* An accuracy of 0 would be a quarter of a second, between each two turns of the spool. */
	err = sd_event_add_time_relative(event, &started->sweep_timer, CLOCK_MONOTONIC, SWEEP_USEC,
					 1000, on_sweep, started);
	if (err < 0)
		return err;
	err = capture_start_holding(capture);
	if (err < 0)
		return err;
	take_over(started);
	*pipeline = TAKE(started);
	return 0;
}

/* The files that were opened from a held process cannot be opened again, so its report is finished. */
void fault_pipeline_stop(struct fault_pipeline *pipeline)
{
	int64_t deadline = clock_usec(CLOCK_MONOTONIC) + STOP_USEC;

	if (!pipeline)
		return;
	capture_stop_holding(pipeline->capture);
	pipeline->ring_source = sd_event_source_disable_unref(pipeline->ring_source);
	if (pipeline->ring)
		ring_buffer__consume_n(pipeline->ring, MAX_RECORDS);
	while (!TAILQ_EMPTY(&pipeline->pending) && job_wait(pipeline->jobs, deadline))
		continue;
	while (store_what_waits(pipeline, false) == -EAGAIN &&
	       clock_usec(CLOCK_MONOTONIC) < deadline)
		continue;

	spool_close(&pipeline->spool);
	sd_event_source_disable_unref(pipeline->sweep_timer);
	ring_buffer__free(pipeline->ring);
	/* The examiners are left to the daemon's exit, which ends their workers. */
	free(pipeline);
}

static bool is_asked_for(uid_t viewer, int64_t pid, uid_t owner, uint32_t faulted_pid)
{
	return (!viewer || owner == viewer) && (!pid || faulted_pid == pid);
}

struct backlog fault_pipeline_settle(struct fault_pipeline *pipeline, uid_t viewer, int64_t pid)
{
	struct spooled_report *spooled;
	struct pending_fault *item;
	uint64_t ids[MAX_RECORDS];
	struct backlog backlog = {};

	if (pipeline->has_news || pipeline->capture->state->has_repeats)
		store_what_waits(pipeline, false);

	/* A record that has not been taken yet is brand new, and may be anyone's. */
	backlog.pending = capture_list(pipeline->capture->records, ids, MAX_RECORDS) +
			  pipeline->spool.without_record;
	TAILQ_FOREACH(item, &pipeline->pending, link) {
		const struct fault_record *record = &item->evidence.record;

		if (!is_asked_for(viewer, pid, record->fault.owner, record->pid))
			backlog.pending--;
		else if (!viewer && !pid && record->user >= SYSTEM_USERS)
			backlog.foreign++;
	}
	STAILQ_FOREACH(spooled, &pipeline->spool.reports, link) {
		if (!is_asked_for(viewer, pid, spooled->from.owner, spooled->pid))
			backlog.pending--;
		else if (pipeline->recorder->is_failing)
			backlog.foreign++;
	}
	backlog.dropped =
		spool_count_dropped(&pipeline->spool) + module_count_lost(pipeline->module);
	return backlog;
}
