// SPDX-License-Identifier: GPL-2.0-only
/*
 * Chooses the process events that the daemon needs, and passes them on. The
 * links are never pinned, so however the daemon ends, the holding ends with it.
 */
#include "kernel.h"
#include "process_events.h"
#include "records.h"
#include "user.h"

#define MAX_CGROUP_LEVELS 32
#define TIMEOUT_NS (MTECTL_EVENT_TIMEOUT_MS * 1000000ULL)

char LICENSE[] SEC("license") = "GPL";

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_WATCHED_NAMES);
	__type(key, char[WATCHED_NAME_SIZE]);
	__type(value, struct watched_name);
} watched SEC(".maps");

/* A whole number of pages of any size. */
struct ring {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 << 10);
} root_ring SEC(".maps"), system_ring SEC(".maps"), other_ring SEC(".maps");

struct ring_progress progress[RING_COUNT];
int daemon_pid;
/* A ring was full. The daemon clears it. */
__u32 overflowed;

enum interest {
	UNWATCHED,
	EXEMPTED,
	PROTECTED
};

/* Global, so that the verifier checks it once. */
__noinline int interest_in_name(__u64 address)
{
	char name[WATCHED_NAME_SIZE] = {}, key[WATCHED_NAME_SIZE] = {};
	const struct watched_name *found;

	bpf_probe_read_kernel_str(name, sizeof(name), (void *)address);
	for (int i = 0; i < WATCHED_NAME_SIZE && name[i]; i++) {
		key[i] = name[i];
		if (name[i] == '@')
			break;
	}
	found = bpf_map_lookup_elem(&watched, key);
	if (!found)
		return UNWATCHED;
	return found->protects ? PROTECTED : EXEMPTED;
}

static __always_inline const void *executable_name(struct task_struct *task)
{
	return BPF_CORE_READ(task, mm, exe_file, f_path.dentry, d_name.name);
}

static __always_inline int has_watched_name(struct task_struct *task, int least)
{
	struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	int depth = BPF_CORE_READ(cgroup, level);

	if (interest_in_name((__u64)executable_name(task)) >= least)
		return 1;
	for (int level = 1; level <= depth && level < MAX_CGROUP_LEVELS; level++)
		if (interest_in_name((__u64)cgroup_name_at(cgroup, level)) >= least)
			return 1;
	return 0;
}

/*
 * The daemon cannot answer for itself or while it waits for a worker. The
 * executor runs in each service's cgroup, only to exec the service's program.
 */
static __always_inline int is_never_held(struct task_struct *task)
{
	static const char executor[] = "systemd-executor";
	char name[sizeof(executor) + 1] = {};
	int pid = BPF_CORE_READ(task, tgid);

	if (pid == 1 || pid == daemon_pid || BPF_CORE_READ(task, real_parent, tgid) == daemon_pid)
		return 1;
	bpf_probe_read_kernel_str(name, sizeof(name), executable_name(task));
	return !bpf_strncmp(name, sizeof(name), executor);
}

/* A daemon that has left an event unread for a whole time-out would not answer the next. */
static __always_inline int is_stalled(void *ring, struct ring_progress *seen, __u64 now_ns)
{
	__u64 position = bpf_ringbuf_query(ring, BPF_RB_CONS_POS);

	if (position != seen->position || !bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA)) {
		seen->since_ns = now_ns;
		seen->position = position;
	}
	return (__s64)(now_ns - seen->since_ns) >= (__s64)TIMEOUT_NS;
}

static __always_inline int submit_to(void *ring, struct ring_progress *seen,
				     struct event_record *record)
{
	if (is_stalled(ring, seen, record->time_ns) && record->hold)
		return 0;
	if (!bpf_ringbuf_output(ring, record, sizeof(*record), 0))
		return 1;
	overflowed = 1;
	return 0;
}

/* Returns whether the daemon will get the event. */
static __always_inline int submit(struct task_struct *task, __u32 kind, __u64 hold)
{
	struct event_record record = {
		.pid_inode = BPF_CORE_READ(task, group_leader, thread_pid, ino),
		.hold = hold,
		.time_ns = bpf_ktime_get_ns(),
		.pid = BPF_CORE_READ(task, tgid),
		.kind = kind,
	};
	__u32 user = current_user();

	if (!user)
		return submit_to(&root_ring, &progress[RING_ROOT], &record);
	if (user < SYSTEM_USERS)
		return submit_to(&system_ring, &progress[RING_SYSTEM_USERS], &record);
	return submit_to(&other_ring, &progress[RING_OTHER_USERS], &record);
}

/* The verifier forgets this pointer's type if it is kept on the stack, so fetch it anew. */
static __always_inline struct mtectl_event *event_of(struct bpf_raw_tracepoint_args *context)
{
	return (struct mtectl_event *)*(volatile __u64 *)&context->args[0];
}

SEC("raw_tp.w/mtectl_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (void *)bpf_get_current_task();

	if (has_watched_name(task, PROTECTED) && !is_never_held(task))
		event_of(context)->accepted = 1;
	return 0;
}

/* If this does not accept an event, the module offers it again without a hold. */
SEC("raw_tp.w/mtectl_event")
int on_event(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	__u64 hold = event_of(context)->hold;

	if (hold && is_never_held(task))
		return 0;
	if (submit(task, event_of(context)->kind, hold))
		event_of(context)->accepted = 1;
	return 0;
}

SEC("raw_tp/cgroup_attach_task")
int on_move(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (void *)context->args[2];

	if (has_watched_name(task, EXEMPTED) && !is_never_held(task))
		submit(task, EVENT_KIND_MOVED, 0);
	return 0;
}
