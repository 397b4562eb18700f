// SPDX-License-Identifier: GPL-2.0-only
/* Captures each fault in the faulting thread, while its stack and names still exist. */
#include "kernel.h"
#include "records.h"

/* After this many faults at one site the process is no longer held for the daemon. */
#define HOLDS_PER_SITE 8
#define PATH_DEPTH 256

char LICENSE[] SEC("license") = "GPL";

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4 << 20);
} records SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, __u32);
} sites SEC(".maps");

__u64 dropped;

struct path_walk {
	struct record_names *names;
	struct dentry *dentry;
	struct mount *mount;
};

struct cgroup_walk {
	struct record_names *names;
	struct cgroup **ancestors;
};

/* Like the steps below, returns 1 to end the walk. */
static __always_inline long add_name(struct record_names *names, const void *name)
{
	__u32 size = names->size;
	long length;

	if (size >= RECORD_NAMES)
		return 1;
	length = bpf_probe_read_kernel_str(&names->text[size], RECORD_NAME, name);
	if (length <= 0)
		return 1;
	names->size = size + length;
	return 0;
}

static long step_up_path(__u64 index, struct path_walk *walk)
{
	struct dentry *dentry = walk->dentry;
	struct mount *mount = walk->mount;

	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		walk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		walk->mount = BPF_CORE_READ(mount, mnt_parent);
		return walk->mount == mount;
	}
	walk->dentry = BPF_CORE_READ(dentry, d_parent);
	return add_name(walk->names, BPF_CORE_READ(dentry, d_name.name)) || walk->dentry == dentry;
}

static __always_inline void read_exe(struct task_struct *task, struct record_names *names)
{
	struct file *file = BPF_CORE_READ(task, mm, exe_file);
	void *mount = BPF_CORE_READ(file, f_path.mnt);
	struct path_walk walk = { names, BPF_CORE_READ(file, f_path.dentry),
				  mount - bpf_core_field_offset(struct mount, mnt) };

	names->size = 0;
	bpf_loop(PATH_DEPTH, step_up_path, &walk, 0);
}

static long step_down_cgroups(__u64 index, struct cgroup_walk *walk)
{
	struct cgroup *cgroup;

	return bpf_probe_read_kernel(&cgroup, sizeof(void *), &walk->ancestors[index + 1]) ||
	       add_name(walk->names, BPF_CORE_READ(cgroup, kn, name));
}

static __always_inline void read_cgroup(struct task_struct *task, struct record_names *names)
{
	struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	struct cgroup_walk walk = { names, (void *)cgroup + bpf_core_field_offset(struct cgroup,
										  ancestors) };

	names->size = 0;
	bpf_loop(BPF_CORE_READ(cgroup, level), step_down_cgroups, &walk, 0);
}

static __always_inline __u64 site_of(const struct fault_record *record)
{
	__u64 hash = record->fault.pid_inode << 8 | record->fault.kind;

	/* bpf_get_stack() has zeroed the unused frames. */
	for (int i = 0; i < RECORD_FRAMES; i++)
		hash = (hash ^ hash >> 29 ^ record->frames[i]) * 0x9e3779b97f4a7c15;
	return hash;
}

static __always_inline int deserves_hold(__u64 site)
{
	__u32 first = 1, *count = bpf_map_lookup_elem(&sites, &site);

	if (count)
		return *count < HOLDS_PER_SITE && ++*count;
	bpf_map_update_elem(&sites, &site, &first, BPF_ANY);
	return 1;
}

/* The verifier forgets this pointer's type if it is kept on the stack, so fetch it anew. */
static __always_inline struct mtectl_fault *fault_of(struct bpf_raw_tracepoint_args *context)
{
	return (struct mtectl_fault *)*(volatile __u64 *)&context->args[0];
}

SEC("raw_tp.w/mtectl_fault")
int capture_fault(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct fault_record *record = bpf_ringbuf_reserve(&records, sizeof(*record), 0);
	__u64 ids = bpf_get_current_pid_tgid();
	long size;

	if (!record) {
		__sync_fetch_and_add(&dropped, 1);
		return 0;
	}
	record->fault = *fault_of(context);
	record->boot_ns = bpf_ktime_get_boot_ns();
	record->pid = ids >> 32;
	record->tid = ids;
	BPF_CORE_READ_STR_INTO(&record->name, task, group_leader, comm);
	bpf_get_current_comm(record->thread_name, sizeof(record->thread_name));
	size = bpf_get_stack(context, record->frames, sizeof(record->frames), BPF_F_USER_STACK);
	record->depth = size > 0 ? (__u64)size / sizeof(record->frames[0]) : 0;
	bpf_get_stack(context, record->places, sizeof(record->places),
		      BPF_F_USER_STACK | BPF_F_USER_BUILD_ID);
	read_exe(task, &record->exe);
	read_cgroup(task, &record->cgroup);

	record->site = site_of(record);
	record->fault.want_hold = deserves_hold(record->site);
	fault_of(context)->want_hold = record->fault.want_hold;
	bpf_ringbuf_submit(record, 0);
	return 0;
}
