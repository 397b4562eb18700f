// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A fault is examined at once, while the module holds its process, and then waits its turn to be
 * symbolised, which can take seconds. Its record leaves the kernel only after it is stored.
 */
#include <bpf/bpf.h>
#include <string.h>

#include "examine.h"
#include "intake.h"
#include "repeats.h"
#include "store_sites.h"
#include "symboliser.h"
#include "text.h"
#include "timestamp.h"

#define KNOWN_CRASHES 64
#define SWEEP_USEC USEC_PER_SEC
#define RETRY_USEC (10 * USEC_PER_SEC)
#define STOP_USEC (60 * USEC_PER_SEC)

struct job {
	LIST_ENTRY(job) link;
	struct errand errand;
	struct intake *intake;
	struct evidence evidence;
	struct target target;
	sd_json_variant *stacks;
};

struct intake {
	struct errands *errands;
	struct module *module;
	struct capture *capture;
	struct recorder *recorder;
	struct ring_buffer *ring;
	sd_event_source *ring_source, *sweep_timer;
	LIST_HEAD(, job) jobs; /* no more than the kernel has records */
	bool sweep_is_due;

	/* The latest fault that gave a process a signal. */
	struct crash {
		uint64_t process;
		struct fingerprint bug;
	} crashes[KNOWN_CRASHES];
};

DEFINE_CLEANUP(struct intake *, intake_stop)

/* A program that protects its own pages takes such faults on purpose. */
static bool is_programs_own(const struct evidence *evidence)
{
	return evidence->record.fault.kind == MTECTL_FAULT_PAGE &&
	       evidence->diagnosis.cause != CAUSE_USE_AFTER_FREE &&
	       !evidence->diagnosis.frame.pool[0];
}

static int save(struct intake *intake, struct evidence *evidence, sd_json_variant *stacks)
{
	const struct mtectl_fault *fault = &evidence->record.fault;
	struct crash *crash = &intake->crashes[fault->pid_inode % KNOWN_CRASHES];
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
		intake->recorder, report,
		(struct provenance){ evidence->epoch, evidence->record.site, 0, fault->owner });
}

static void schedule_sweep(struct intake *intake, uint64_t delay)
{
	if (!sd_event_source_get_enabled(intake->sweep_timer, NULL)) {
		sd_event_source_set_time_relative(intake->sweep_timer, delay);
		sd_event_source_set_enabled(intake->sweep_timer, SD_EVENT_ONESHOT);
	}
	intake->sweep_is_due = true;
}

static int on_sweep(sd_event_source *source, uint64_t now, void *data)
{
	struct intake *intake = data;

	intake->sweep_is_due = false;
	if (repeats_collect(intake->capture, intake->recorder, true))
		schedule_sweep(intake, RETRY_USEC);
	return 0;
}

static void finish_job(void *data)
{
	__autofree struct job *job = data;
	struct intake *intake = job->intake;

	if (!is_programs_own(&job->evidence) && save(intake, &job->evidence, job->stacks))
		__atomic_fetch_add(&intake->capture->state->dropped, 1, __ATOMIC_RELAXED);
	capture_delete_record(intake->capture, &job->evidence.record);
	LIST_REMOVE(job, link);
	sd_json_variant_unref(job->stacks);
	target_close(&job->target);
	schedule_sweep(intake, SWEEP_USEC);
}

static void start_step(struct job *job, enum errand_kind kind, void (*run)(void *),
		       void (*done)(void *))
{
	job->errand = (struct errand){ kind, job->evidence.record.user, run, done, .data = job };
	if (errands_add(job->intake->errands, &job->errand))
		finish_job(job);
}

static void symbolise_job(void *data)
{
	struct job *job = data;
	int err = is_programs_own(&job->evidence) ?
			  0 :
			  symbolise(&job->target, &job->evidence, &job->stacks);

	if (err < 0)
		log_error(err, "Cannot symbolise a fault: %m");
	/* Even closing a file waits for its file system. */
	target_close(&job->target);
}

static void on_examined(void *job)
{
	start_step(job, ERRAND_SYMBOLISE, symbolise_job, finish_job);
}

static void examine_job(void *data)
{
	struct job *job = data;

	examine(&job->evidence, &job->target);
}

static bool is_queued(struct intake *intake, uint64_t id)
{
	for (struct job *job = LIST_FIRST(&intake->jobs); job; job = LIST_NEXT(job, link))
		if (job->evidence.record.id == id)
			return true;
	return false;
}

/* A record that is still being written is passed over; its notice will come. */
static void take_record(struct intake *intake, uint64_t id)
{
	struct capture_state *state = intake->capture->state;
	__autofree struct job *job = calloc(1, sizeof(*job));
	struct evidence *evidence = job ? &job->evidence : NULL;

	if (!job || is_queued(intake, id) ||
	    bpf_map_lookup_elem(intake->capture->records, &id, &evidence->record) ||
	    !evidence->record.id)
		return;
	evidence->epoch = state->epoch;
	evidence->time = timestamp_from_boot(evidence->record.boot_ns);
	evidence->diagnosis.address = evidence->record.fault.address;
	if (id > state->last_examined)
		state->last_examined = id;

	job->target = TARGET_NONE;
	job->intake = intake;
	LIST_INSERT_HEAD(&intake->jobs, job, link);
	start_step(TAKE(job), ERRAND_EXAMINE, examine_job, on_examined);
}

static int on_notice(void *intake, void *notice, size_t size)
{
	if (*(uint64_t *)notice == NOTICE_REPEATS)
		schedule_sweep(intake, SWEEP_USEC);
	else
		take_record(intake, *(uint64_t *)notice);
	return 0;
}

static int on_ring(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct intake *intake = data;

	ring_buffer__consume_n(intake->ring, 1);
	return 0;
}

/* Their notices may have gone to a daemon that was killed. */
static void take_over(struct intake *intake)
{
	uint64_t ids[MAX_RECORDS];
	size_t count = capture_list(intake->capture->records, ids, MAX_RECORDS);
	struct failure ignored;
	struct store *store;

	if (!recorder_store(intake->recorder, &store, &ignored))
		store_sites_forget_others(store, intake->capture->state->epoch);
	for (size_t i = 0; i < count; i++)
		take_record(intake, ids[i]);
	schedule_sweep(intake, SWEEP_USEC);
}

int intake_start(sd_event *event, struct errands *errands, struct module *module,
		 struct capture *capture, struct recorder *recorder, struct intake **intake)
{
	__cleanup(intake_stopp) struct intake *started = calloc(1, sizeof(*started));
	int err;

	if (!started)
		return -ENOMEM;
	*started = (struct intake){ errands, module, capture, .recorder = recorder };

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
	*intake = TAKE(started);
	return 0;
}

static void collect_due_repeats(struct intake *intake)
{
	if (intake->sweep_is_due || intake->capture->state->has_repeats)
		repeats_collect(intake->capture, intake->recorder, false);
}

/* What was read from a held process cannot be read again, so those reports are finished. */
void intake_stop(struct intake *intake)
{
	int64_t deadline = clock_usec(CLOCK_MONOTONIC) + STOP_USEC;

	if (!intake)
		return;
	capture_stop_holding(intake->capture);
	intake->ring_source = sd_event_source_disable_unref(intake->ring_source);
	if (intake->ring)
		ring_buffer__consume_n(intake->ring, MAX_RECORDS);
	while (!LIST_EMPTY(&intake->jobs) && errands_wait(intake->errands, deadline))
		continue;
	collect_due_repeats(intake);

	sd_event_source_disable_unref(intake->sweep_timer);
	ring_buffer__free(intake->ring);
	free(intake);
}

struct backlog intake_settle(struct intake *intake, uid_t viewer, int64_t pid)
{
	uint64_t ids[MAX_RECORDS];
	struct backlog backlog = {};

	collect_due_repeats(intake);
	/* Each job has a record. One without a job is brand new, and may be anyone's. */
	backlog.pending = capture_list(intake->capture->records, ids, MAX_RECORDS);
	for (struct job *job = LIST_FIRST(&intake->jobs); job; job = LIST_NEXT(job, link)) {
		const struct fault_record *record = &job->evidence.record;

		if ((viewer && record->fault.owner != viewer) || (pid && record->pid != pid))
			backlog.pending--;
		else if (!viewer && !pid && record->user >= SYSTEM_USERS)
			backlog.foreign++;
	}
	backlog.dropped = intake->capture->state->dropped + module_count_lost(intake->module);
	return backlog;
}
