// SPDX-License-Identifier: GPL-2.0-or-later
/* Works in one queue for each user, so that a user's processes delay only that user's. */
#include <search.h>

#include "base/timestamp.h"
#include "enforce/active_policy.h"
#include "enforce/catch_up.h"
#include "enforce/enforce.h"
#include "enforce/status.h"

/* The pauses between tries grow fourfold, from a quarter of a second to about a minute. */
#define FIRST_PAUSE_USEC (USEC_PER_SEC / 4)
#define MAX_RETRIES 5
#define RESCAN_USEC (2 * USEC_PER_SEC)
#define MAX_QUEUED_OF_USER 32768

struct found_process {
	pid_t pid;
	uid_t user;
	uint64_t inode;
};

struct task {
	struct found_process process;
	struct catch_up *catch_up;
	/* enum enforce_need. The job takes them, and puts them back if it fails. */
	unsigned int needs;
	unsigned int retries;
	bool has_failed, has_changed;
	struct job job;
	sd_event_source *pause;
};

static int compare_tasks(const void *a, const void *b)
{
	uint64_t first = ((const struct task *)a)->process.inode;
	uint64_t second = ((const struct task *)b)->process.inode;

	return (first > second) - (first < second);
}

static void task_free(struct task *task)
{
	tdelete(task, &task->catch_up->tasks, compare_tasks);
	sd_event_source_disable_unref(task->pause);
	free(task);
}

static void run_task(void *data)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;
	struct task *task = data;
	unsigned int needs = __atomic_exchange_n(&task->needs, 0, __ATOMIC_RELAXED);
	int err = process_reopen(task->process.pid, task->process.inode, &process);

	if (!err)
		err = enforce_late(&process, needs);
	task->has_changed = err > 0;
	task->has_failed = enforce_may_retry(err);
	if (task->has_failed)
		__atomic_fetch_or(&task->needs, needs, __ATOMIC_RELAXED);
}

static void on_task_done(void *data);

static void start_task(struct task *task)
{
	task->pause = sd_event_source_disable_unref(task->pause);
	task->has_failed = true;
	task->job = (struct job){ JOB_ATTACH, task->process.user, run_task, on_task_done,
				  .data = task };
	if (job_add(task->catch_up->jobs, &task->job))
		task_free(task);
}

static int on_pause_end(sd_event_source *source, uint64_t now, void *task)
{
	start_task(task);
	return 0;
}

static bool retry_later(struct task *task)
{
	uint64_t pause = FIRST_PAUSE_USEC << 2 * task->retries;

	return task->retries++ < MAX_RETRIES &&
	       sd_event_add_time_relative(task->catch_up->event, &task->pause, CLOCK_MONOTONIC,
					  pause, pause / 4, on_pause_end, task) >= 0;
}

static int on_rescan(sd_event_source *source, uint64_t now, void *data)
{
	struct catch_up *catch_up = data;

	catch_up->rescan = sd_event_source_disable_unref(catch_up->rescan);
	catch_up_scan(catch_up);
	return 0;
}

static void on_task_done(void *data)
{
	struct task *task = data;
	struct catch_up *catch_up = task->catch_up;

	/* What the process forked before it was changed has caused no event. */
	if (task->has_changed && !catch_up->rescan)
		sd_event_add_time_relative(catch_up->event, &catch_up->rescan, CLOCK_MONOTONIC,
					   RESCAN_USEC, 0, on_rescan, catch_up);
	if (!task->has_failed && task->needs)
		start_task(task);
	else if (!task->has_failed || !retry_later(task))
		task_free(task);
}

static void add_task(struct catch_up *catch_up, struct found_process process, unsigned int needs)
{
	struct task wanted = { process, catch_up, .needs = needs }, *task;
	struct task **known = tfind(&wanted, &catch_up->tasks, compare_tasks);

	if (known) {
		task = *known;
		__atomic_fetch_or(&task->needs, needs, __ATOMIC_RELAXED);
		task->retries = 0;
		if (task->pause)
			start_task(task);
		return;
	}
	if (job_count(catch_up->jobs, JOB_ATTACH, process.user) >= MAX_QUEUED_OF_USER)
		return;
	task = malloc(sizeof(*task));
	if (!task)
		return;
	*task = wanted;
	if (tsearch(task, &catch_up->tasks, compare_tasks))
		start_task(task);
	else
		free(task);
}

static struct found_process describe(const struct process *process)
{
	return (struct found_process){ process->pid, process_user(process), process->inode };
}

void catch_up_add(const struct process_event *event, void *data)
{
	static const unsigned int needs[] = {
		[PROCESS_EVENT_EXEC] = NEED_HEAP,
		[PROCESS_EVENT_LOAD] = NEED_REFRESH,
		[PROCESS_EVENT_FILTER] = NEED_REFRESH,
		[PROCESS_EVENT_MOVED] = NEED_RULE,
	};
	__cleanup(process_close) struct process process = PROCESS_NONE;
	struct catch_up *catch_up = data;

	if (event->kind == PROCESS_EVENT_LOST) {
		catch_up->has_lost_events = true;
		catch_up_scan(catch_up);
	} else if (!process_reopen(event->pid, event->pid_inode, &process)) {
		add_task(catch_up, describe(&process), needs[event->kind]);
	}
}

struct scan {
	struct catch_up *catch_up;
	struct module *module;
};

static int scan_process(const struct process *process, void *data)
{
	const struct scan *scan = data;
	struct catch_up *catch_up = scan->catch_up;
	struct found_process *found;

	if (!status_uses_tags(scan->module, process) && !active_policy_covers(process))
		return 0;
	found = reallocarray(catch_up->found, catch_up->found_count + 1, sizeof(*found));
	if (!found)
		return -ENOMEM;
	catch_up->found = found;
	found[catch_up->found_count++] = describe(process);
	return 0;
}

static void run_scan(void *catch_up)
{
	__cleanup(module_disconnectp) struct module *module = NULL;
	int err = module_connect(&module);

	if (!err)
		err = process_for_each(scan_process, &(struct scan){ catch_up, module });
	if (err)
		log_error(err, "Cannot look for unprotected processes: %m");
}

static void on_scan_done(void *data)
{
	struct catch_up *catch_up = data;

	for (size_t i = 0; i < catch_up->found_count; i++)
		add_task(catch_up, catch_up->found[i], catch_up->scan_needs);
	free(TAKE(catch_up->found));
	catch_up->found_count = 0;
	catch_up->is_scanning = false;
	if (catch_up->must_scan_again)
		catch_up_scan(catch_up);
}

void catch_up_scan(struct catch_up *catch_up)
{
	catch_up->must_scan_again = catch_up->is_scanning;
	if (catch_up->is_scanning)
		return;
	catch_up->scan_needs = NEED_HEAP | (catch_up->has_lost_events ? NEED_REFRESH : 0);
	catch_up->has_lost_events = false;
	catch_up->scan = (struct job){ JOB_SCAN, 0, run_scan, on_scan_done, .data = catch_up };
	catch_up->is_scanning = !job_add(catch_up->jobs, &catch_up->scan);
}
