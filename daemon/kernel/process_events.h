/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reports processes that start, load code, install a seccomp filter or change cgroup. */
#ifndef KERNEL_PROCESS_EVENTS_H
#define KERNEL_PROCESS_EVENTS_H

#include <systemd/sd-event.h>

#include "policy/policy.h"

enum process_event_kind {
	/* The name of its executable, or of one of its cgroups, is in a rule that protects. */
	PROCESS_EVENT_EXEC,
	/* These two need no rule. */
	PROCESS_EVENT_LOAD,
	PROCESS_EVENT_FILTER,
	/* It changed cgroup, and one of its names is in a rule. Never held. */
	PROCESS_EVENT_MOVED,
	/* Some events were lost, so scan everything. Names no process; comes at most once a second. */
	PROCESS_EVENT_LOST,
};

struct process_event {
	enum process_event_kind kind;
	pid_t pid;
	uint64_t pid_inode;
	/*
	 * Pass it to module_release() on every path; the process waits for that, for at most
	 * MTECTL_EVENT_TIMEOUT_MS. An event that could not be held comes with 0, and so does, for
	 * a second time, one whose hold ran out. The process is then running: after an exec it may
	 * still be in its linker, and after a load its checks are off.
	 */
	uint64_t hold;
};

struct process_events;

/* Called from the event loop, and must not block. */
typedef void (*process_event_fn)(const struct process_event *event, void *data);

/*
 * Start this even with no rules. Until process_events_set_policy() it reports only loads and
 * filters. The caller, its children, PID 1 and systemd-executor are never held.
 * -EOPNOTSUPP: the loaded module is too old. -EBUSY: another process is listening.
 */
int process_events_start(sd_event *loop, process_event_fn function, void *data,
			 struct process_events **events);
/* Ends all holds. Accepts NULL. */
void process_events_stop(struct process_events *events);
int process_events_set_policy(struct process_events *events, const struct policy *policy);
/* Events that ran on unanswered since the module was loaded: time-out, full ring or no daemon. */
uint64_t process_events_count_missed(struct process_events *events);

#endif
