// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A fault is examined at once, while the module holds its process, and then
 * waits its turn to be symbolised, which can take seconds.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/queue.h>

#include "cleanup.h"
#include "diagnose_pool.h"
#include "intake.h"
#include "report.h"
#include "text.h"
#include "timestamp.h"
#include "worker.h"

#include "faults.skel.h"

/* Beyond this, faults wait in the ring buffer, and then are dropped. */
#define MAX_WAITING 256
#define KNOWN_SITES 256
#define SYMBOLISE_SECONDS 60

struct job {
	STAILQ_ENTRY(job) link;
	struct evidence evidence;
	struct target target;
};

/* What the last full report from a site said, for its faults that are not held. */
struct known_site {
	uint64_t site;
	uint32_t cause;
	bool found_by_heap;
	sd_json_variant *stacks;
};

struct intake {
	sd_event *event;
	struct module *module;
	struct store *store;
	struct faults_bpf *bpf;
	struct ring_buffer *ring;
	sd_event_source *ring_source, *worker_source;
	struct worker worker; /* works on the first job */
	STAILQ_HEAD(, job) jobs;
	size_t waiting;
	uint64_t dropped;
	struct known_site sites[KNOWN_SITES];
};

DEFINE_CLEANUP(struct intake *, intake_stop)

static void diagnose_in_worker(const struct target *target, const void *fault, void *diagnosis)
{
	struct remote_heap heap = {};

	remote_heap_find(target, &heap);
	diagnose(target, &heap.control, fault, diagnosis);
	diagnose_pool(target, fault, diagnosis);
}

static struct known_site *site_of(struct intake *intake, const struct job *job)
{
	return &intake->sites[(job->evidence.record.site >> 32) % KNOWN_SITES];
}

static void examine(struct intake *intake, struct job *job)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;
	const struct fault_record *record = &job->evidence.record;
	struct diagnosis diagnosis;
	struct failure ignored;
	int err;

	err = process_open((pid_t)record->pid, &process, &ignored);
	if (!err && process.inode != record->fault.pid_inode)
		err = -ESRCH;
	if (!err)
		err = target_open(&process, O_RDONLY, &job->target);
	if (!err)
		err = target_open_objects(&job->target, &process);
	if (!err)
		err = worker_call(diagnose_in_worker, &job->target, &record->fault, &diagnosis,
				  sizeof(diagnosis));

	/* If the hold had run out, the heap has moved on and would mislead. */
	if (!module_release(intake->module, record->fault.hold) && !err)
		job->evidence.diagnosis = diagnosis;
	closep(&job->target.memory);
}

static void announce(int64_t id, sd_json_variant *report)
{
	__autofree char *exe = text_for_terminal(json_string(report, "exe") ?: "?");

	log_notice("%s in %s (pid %" PRIi64 "); see 'mtectl show %" PRIi64 "'",
		   json_string(report, "cause"), exe ?: "?", json_integer(report, "pid"), id);
}

/* A program that protects its own pages takes such faults on purpose. */
static bool is_programs_own(const struct evidence *evidence)
{
	return evidence->record.fault.kind == MTECTL_FAULT_PAGE &&
	       evidence->diagnosis.cause != CAUSE_USE_AFTER_FREE &&
	       !evidence->diagnosis.frame.pool[0];
}

static void save(struct intake *intake, const struct evidence *evidence, sd_json_variant *stacks)
{
	__autojson sd_json_variant *report = NULL, *bare = NULL;
	struct failure failure = { "there is no memory for a report" };
	int64_t id = -ENOMEM;

	if (is_programs_own(evidence))
		return;
	if ((stacks || report_bare_stacks(evidence, &bare) >= 0) &&
	    !report_build(evidence, stacks ?: bare, &report))
		id = store_add(intake->store, report, evidence->time, evidence->record.fault.owner,
			       &failure);

	if (id < 0 && !intake->dropped++)
		log_error((int)id, "Dropping faults: %s", failure.text);
	if (id > 0 && evidence->record.fault.want_hold)
		announce(id, report);
}

static void finish_job(struct intake *intake, sd_json_variant *stacks)
{
	struct job *job = STAILQ_FIRST(&intake->jobs);
	struct diagnosis *diagnosis = &job->evidence.diagnosis;
	struct known_site *known = site_of(intake, job);

	if (stacks) {
		sd_json_variant_unref(known->stacks);
		*known = (struct known_site){ job->evidence.record.site, diagnosis->cause,
					      diagnosis->found_by_heap,
					      sd_json_variant_ref(stacks) };
	} else if (known->site == job->evidence.record.site) {
		stacks = known->stacks;
		diagnosis->cause = known->cause;
		diagnosis->found_by_heap = known->found_by_heap;
	}
	save(intake, &job->evidence, stacks);

	STAILQ_REMOVE_HEAD(&intake->jobs, link);
	intake->waiting--;
	target_close(&job->target);
	free(job);
}

static void collect_worker(struct intake *intake)
{
	__autojson sd_json_variant *stacks = NULL;
	int err = worker_wait(&intake->worker);
	char *text = intake->worker.result;

	text[REPORT_STACKS_MAX - 1] = '\0';
	if (!err)
		err = sd_json_parse(text, 0, &stacks, NULL, NULL);
	if (err < 0)
		log_error(err, "Cannot symbolise a fault: %m");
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

static bool needs_worker(struct intake *intake, const struct job *job)
{
	if (is_programs_own(&job->evidence))
		return false;
	return job->evidence.record.fault.want_hold ||
	       site_of(intake, job)->site != job->evidence.record.site;
}

static void advance(struct intake *intake)
{
	struct job *job;

	while (!intake->worker.result && (job = STAILQ_FIRST(&intake->jobs))) {
		if (!needs_worker(intake, job) ||
		    worker_start(&intake->worker, report_symbolise, &job->target, &job->evidence,
				 REPORT_STACKS_MAX, SYMBOLISE_SECONDS))
			finish_job(intake, NULL);
		else if (!intake->ring_source ||
			 sd_event_add_io(intake->event, &intake->worker_source,
					 intake->worker.pidfd, EPOLLIN, on_worker_exit, intake) < 0)
			collect_worker(intake);
	}
	if (intake->ring_source)
		sd_event_source_set_enabled(intake->ring_source, intake->waiting < MAX_WAITING ?
									 SD_EVENT_ON :
									 SD_EVENT_OFF);
}

static int on_record(void *data, void *record, size_t size)
{
	struct job *job = calloc(1, sizeof(*job));
	struct intake *intake = data;
	struct evidence *evidence;

	if (!job) {
		intake->dropped++;
		return 0;
	}
	evidence = &job->evidence;
	memcpy(&evidence->record, record, sizeof(evidence->record));
	evidence->time = clock_usec(CLOCK_REALTIME) - clock_usec(CLOCK_BOOTTIME) +
			 (int64_t)evidence->record.boot_ns / 1000;
	evidence->diagnosis.address = evidence->record.fault.address;
	job->target = TARGET_NONE;
	if (evidence->record.fault.want_hold)
		examine(intake, job);

	STAILQ_INSERT_TAIL(&intake->jobs, job, link);
	intake->waiting++;
	return 0;
}

static int on_ring(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct intake *intake = data;

	ring_buffer__consume_n(intake->ring, 1);
	advance(intake);
	return 0;
}

int intake_start(sd_event *event, struct module *module, struct store *store,
		 struct intake **intake)
{
	__cleanup(intake_stopp) struct intake *started = calloc(1, sizeof(*started));
	int err;

	if (!started)
		return -ENOMEM;
	started->event = event;
	started->module = module;
	started->store = store;
	STAILQ_INIT(&started->jobs);

	started->bpf = faults_bpf__open_and_load();
	if (started->bpf)
		started->ring = ring_buffer__new(bpf_map__fd(started->bpf->maps.records), on_record,
						 started, NULL);
	if (!started->ring)
		return -errno;
	err = sd_event_add_io(event, &started->ring_source, ring_buffer__epoll_fd(started->ring),
			      EPOLLIN, on_ring, started);
	if (err >= 0)
		err = faults_bpf__attach(started->bpf);
	if (err < 0)
		return err;
	*intake = TAKE(started);
	return 0;
}

void intake_stop(struct intake *intake)
{
	if (!intake)
		return;
	if (intake->bpf)
		faults_bpf__detach(intake->bpf);
	intake->ring_source = sd_event_source_disable_unref(intake->ring_source);
	if (intake->worker.result)
		collect_worker(intake);
	do
		advance(intake);
	while (intake->ring && ring_buffer__consume_n(intake->ring, MAX_WAITING) > 0);

	for (size_t i = 0; i < KNOWN_SITES; i++)
		sd_json_variant_unref(intake->sites[i].stacks);
	ring_buffer__free(intake->ring);
	faults_bpf__destroy(intake->bpf);
	free(intake);
}

size_t intake_pending(struct intake *intake)
{
	return intake->waiting + ring__avail_data_size(ring_buffer__ring(intake->ring, 0)) /
					 sizeof(struct fault_record);
}

uint64_t intake_dropped(struct intake *intake)
{
	return intake->dropped + intake->bpf->bss->dropped + module_count_lost(intake->module);
}
