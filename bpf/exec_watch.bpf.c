// SPDX-License-Identifier: GPL-2.0-only
/* Tells the daemon of processes that a rule may be about, and lets it sleep through the others. */
#include "kernel.h"
#include "records.h"

#define MAX_LEVELS 32

char LICENSE[] SEC("license") = "GPL";

/* Names of executables and cgroups, cut to fit, and cut after any '@'. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_WATCHED);
	__type(key, char[WATCHED_NAME]);
	__type(value, __u8);
} watched SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 << 10);
} pids SEC(".maps");

__u32 overflowed;

/* Global, so that the verifier checks it once. */
__noinline int is_watched(__u64 address)
{
	char name[WATCHED_NAME] = {}, key[WATCHED_NAME] = {};

	bpf_probe_read_kernel_str(name, sizeof(name), (void *)address);
	for (int i = 0; i < WATCHED_NAME && name[i]; i++) {
		key[i] = name[i];
		if (name[i] == '@')
			break;
	}
	return !!bpf_map_lookup_elem(&watched, key);
}

static __always_inline int consider(struct task_struct *task)
{
	struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	int found =
		is_watched((__u64)BPF_CORE_READ(task, mm, exe_file, f_path.dentry, d_name.name));
	int pid = BPF_CORE_READ(task, tgid), depth = BPF_CORE_READ(cgroup, level);

	for (int level = 1; level <= depth && level < MAX_LEVELS && !found; level++)
		found = is_watched((__u64)cgroup_name_at(cgroup, level));
	if (found && bpf_ringbuf_output(&pids, &pid, sizeof(pid), 0))
		overflowed = 1;
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
	return consider((void *)context->args[0]);
}

SEC("raw_tp/cgroup_attach_task")
int on_move(struct bpf_raw_tracepoint_args *context)
{
	return consider((void *)context->args[2]);
}
