// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A fault is examined at once, while the module holds its process, and then waits its turn to be
 * symbolised, which can take seconds. Its record leaves the kernel only after it is stored.
 */
#include <bpf/bpf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/queue.h>

#include "diagnose_pool.h"
#include "intake.h"
#include "record_names.h"
#include "repeats.h"
#include "report.h"
#include "store_sites.h"
#include "text.h"
#include "timestamp.h"
#include "worker.h"

#define KNOWN_STACKS 64
#define KNOWN_CRASHES 64
#define SYMBOLISE_SECONDS 60
#define SWEEP_USEC USEC_PER_SEC
#define RETRY_USEC (10 * USEC_PER_SEC)

struct job {
	STAILQ_ENTRY(job) link;
	struct evidence evidence;
	struct target target;
	uint64_t stacks_key;
};

struct intake {
	sd_event *event;
	struct module *module;
	struct capture *capture;
	struct recorder *recorder;
	struct ring_buffer *ring;
	sd_event_source *ring_source, *worker_source, *sweep_timer;
	struct worker worker;	 /* works on the first job */
	STAILQ_HEAD(, job) jobs; /* no more than the kernel has records */
	bool sweep_is_due;

	/* A program that crashes again and again is symbolised once. */
	struct {
		uint64_t key;
		sd_json_variant *stacks;
	} known[KNOWN_STACKS];
	/* The latest fault that gave a process a signal. */
	struct crash {
		uint64_t process;
		struct fingerprint bug;
	} crashes[KNOWN_CRASHES];
};

DEFINE_CLEANUP(struct intake *, intake_stop)

static void diagnose_in_worker(const struct target *target, const void *fault, void *diagnosis)
{
	struct remote_heap heap = {};

	remote_heap_find(target, &heap);
	diagnose(target, &heap.control, fault, diagnosis);
	diagnose_pool(target, fault, diagnosis);
}

static void examine(struct intake *intake, struct job *job)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;
	const struct fault_record *record = &job->evidence.record;
	int64_t age = clock_usec(CLOCK_BOOTTIME) - (int64_t)(record->boot_ns / 1000);
	struct diagnosis diagnosis;
	int err;

	/* By now the number of its hold may be another's. */
	if (age > MTECTL_HOLD_TIMEOUT_MS * 1000LL)
		return;
	err = process_reopen((pid_t)record->pid, record->fault.pid_inode, &process);
	if (!err)
		err = target_open(&process, O_RDONLY, &job->target);
	if (!err)
		err = target_open_objects(&job->target, &process);
	if (!err)
		err = worker_call(diagnose_in_worker, &job->target, &record->fault, &diagnosis,
				  sizeof(diagnosis));

	/* If the hold had run out, the process has moved on and would mislead. */
	if (module_release(intake->module, record->fault.hold))
		target_close(&job->target);
	else if (!err)
		job->evidence.diagnosis = diagnosis;
	closep(&job->target.memory);
}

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

static void remove_job(struct intake *intake)
{
	struct job *job = STAILQ_FIRST(&intake->jobs);

	STAILQ_REMOVE_HEAD(&intake->jobs, link);
	target_close(&job->target);
	free(job);
}

static void finish_job(struct intake *intake, sd_json_variant *stacks)
{
	struct evidence *evidence = &STAILQ_FIRST(&intake->jobs)->evidence;

	if (!is_programs_own(evidence) && save(intake, evidence, stacks))
		__atomic_fetch_add(&intake->capture->state->dropped, 1, __ATOMIC_RELAXED);
	bpf_map_delete_elem(intake->capture->records, &evidence->record.id);
	remove_job(intake);
	schedule_sweep(intake, SWEEP_USEC);
}

static void collect_worker(struct intake *intake)
{
	uint64_t key = STAILQ_FIRST(&intake->jobs)->stacks_key;
	__autojson sd_json_variant *stacks = NULL;
	int err = worker_wait(&intake->worker);
	char *text = intake->worker.result;

	text[REPORT_STACKS_MAX - 1] = '\0';
	if (!err)
		err = sd_json_parse(text, 0, &stacks, NULL, NULL);
	if (err < 0) {
		log_error(err, "Cannot symbolise a fault: %m");
	} else {
		sd_json_variant_unref(intake->known[key % KNOWN_STACKS].stacks);
		intake->known[key % KNOWN_STACKS].stacks = sd_json_variant_ref(stacks);
		intake->known[key % KNOWN_STACKS].key = key;
	}
	intake->worker_source = sd_event_source_disable_unref(intake->worker_source);
	worker_free(&intake->worker);
	finish_job(intake, stacks);
}

static void advance(struct intake *intake);

static int on_worker_exit(sd_event_source *source, int fd, uint32_t events, void *intake)
{
	collect_worker(intake);
	advance(intake);
	return 0;
}

static void advance(struct intake *intake)
{
	struct job *job;

	while (!intake->worker.result && (job = STAILQ_FIRST(&intake->jobs))) {
		size_t slot = job->stacks_key % KNOWN_STACKS;

		if (intake->known[slot].key == job->stacks_key)
			finish_job(intake, intake->known[slot].stacks);
		else if (is_programs_own(&job->evidence) ||
			 worker_start(&intake->worker, report_symbolise, &job->target,
				      &job->evidence, REPORT_STACKS_MAX, SYMBOLISE_SECONDS))
			finish_job(intake, NULL);
		else if (!intake->ring_source ||
			 sd_event_add_io(intake->event, &intake->worker_source,
					 intake->worker.pidfd, EPOLLIN, on_worker_exit, intake) < 0)
			collect_worker(intake);
	}
}

static bool is_queued(struct intake *intake, uint64_t id)
{
	for (struct job *job = STAILQ_FIRST(&intake->jobs); job; job = STAILQ_NEXT(job, link))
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
	examine(intake, job);
	if (!job->target.maps.count)
		record_target(&evidence->record, &job->target);
	job->stacks_key = report_stacks_key(&job->target, evidence);
	STAILQ_INSERT_TAIL(&intake->jobs, job, link);
	job = NULL;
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
	advance(intake);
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
	advance(intake);
	schedule_sweep(intake, SWEEP_USEC);
}

int intake_start(sd_event *event, struct module *module, struct capture *capture,
		 struct recorder *recorder, struct intake **intake)
{
	__cleanup(intake_stopp) struct intake *started = calloc(1, sizeof(*started));
	int err;

	if (!started)
		return -ENOMEM;
	*started = (struct intake){ event, module, capture, .recorder = recorder };
	STAILQ_INIT(&started->jobs);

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

/* What was read from a held process cannot be read again, so those reports are finished. */
void intake_stop(struct intake *intake)
{
	if (!intake)
		return;
	capture_stop_holding(intake->capture);
	intake->ring_source = sd_event_source_disable_unref(intake->ring_source);
	if (intake->ring)
		ring_buffer__consume_n(intake->ring, MAX_RECORDS);
	if (intake->worker.result)
		collect_worker(intake);
	advance(intake);
	intake_settle(intake);

	for (size_t i = 0; i < KNOWN_STACKS; i++)
		sd_json_variant_unref(intake->known[i].stacks);
	sd_event_source_disable_unref(intake->sweep_timer);
	ring_buffer__free(intake->ring);
	free(intake);
}

size_t intake_settle(struct intake *intake)
{
	uint64_t ids[MAX_RECORDS];

	if (intake->sweep_is_due || intake->capture->state->has_repeats)
		repeats_collect(intake->capture, intake->recorder, false);
	return capture_list(intake->capture->records, ids, MAX_RECORDS);
}

uint64_t intake_dropped(struct intake *intake)
{
	return intake->capture->state->dropped + module_count_lost(intake->module);
}
