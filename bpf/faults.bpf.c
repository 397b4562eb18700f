// SPDX-License-Identifier: GPL-2.0-only
/* Captures each fault in the faulting thread, while its stack and names still exist. */
#include "kernel.h"
#include "state.h"
#include "user.h"

/* After this many records, a site's faults are only counted. */
#define RECORDS_PER_SITE 8
#define PATH_DEPTH 256
#define VDSO_SIZE 16384

char LICENSE[] SEC("license") = "GPL";

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_RECORDS);
	__type(key, __u64);
	__type(value, struct fault_record);
} records SEC(".maps");

/* Only the daemon uses this, for what it has found out about a record. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_RECORDS);
	__type(key, __u64);
	__type(value, char[RECORD_NOTES]);
} notes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_SITES);
	__type(key, __u64);
	__type(value, struct site);
} sites SEC(".maps");

/* Has room for a notice of every record, and is a whole number of pages of any size. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 << 10);
} notices SEC(".maps");

static const struct fault_record blank_record;

struct path_walk {
	struct record_names *names;
	struct dentry *dentry;
	struct mount *mount;
};

struct cgroup_walk {
	struct record_names *names;
	struct cgroup *cgroup;
};

struct mapping_walk {
	struct fault_record *record;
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

static __always_inline void add_path(struct file *file, struct record_names *names)
{
	void *mount = BPF_CORE_READ(file, f_path.mnt);
	struct path_walk walk = { names, BPF_CORE_READ(file, f_path.dentry),
				  mount - bpf_core_field_offset(struct mount, mnt) };

	bpf_loop(PATH_DEPTH, step_up_path, &walk, 0);
}

static long step_down_cgroups(__u64 index, struct cgroup_walk *walk)
{
	return add_name(walk->names, cgroup_name_at(walk->cgroup, index + 1));
}

static __always_inline void read_cgroup(struct task_struct *task, struct record_names *names)
{
	struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	struct cgroup_walk walk = { names, cgroup };

	bpf_loop(BPF_CORE_READ(cgroup, level), step_down_cgroups, &walk, 0);
}

static long add_mapping(struct task_struct *task, struct vm_area_struct *vma,
			struct mapping_walk *walk)
{
	struct file *file = BPF_CORE_READ(vma, vm_file);
	struct fault_record *record = walk->record;
	__u64 count = record->mapping_count;
	struct record_mapping *mapping;

	if (!file || count >= RECORD_MAPPINGS)
		return 0;
	mapping = &record->mappings[count];
	record->mapping_count = count + 1;
	mapping->start = BPF_CORE_READ(vma, vm_start);
	mapping->end = BPF_CORE_READ(vma, vm_end);
	mapping->page_offset = BPF_CORE_READ(vma, vm_pgoff);
	mapping->inode = BPF_CORE_READ(file, f_inode, i_ino);
	mapping->names_start = record->paths.size;
	add_path(file, &record->paths);
	mapping->names_end = record->paths.size;
	return 0;
}

/* The link register comes after the last frame. */
static long step_through_frames(__u64 index, struct mapping_walk *walk)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct fault_record *record = walk->record;
	__u64 address = record->frames[index % RECORD_FRAMES];

	if (index == RECORD_FRAMES)
		address = record->fault.lr;
	if (!address)
		return 0;
	/* Nothing returns into the vDSO but a signal handler. */
	if (index && address - (__u64)BPF_CORE_READ(task, mm, context.vdso) < VDSO_SIZE)
		record->in_signal_handler = 1;
	for (int i = 0; i < RECORD_MAPPINGS; i++)
		if (address >= record->mappings[i].start && address < record->mappings[i].end)
			return 0;
	bpf_find_vma(task, address, add_mapping, walk, 0);
	return 0;
}

static __always_inline struct share *find_share(struct capture_state *shared, __u32 user)
{
	__u64 index = share_of(user);

	barrier_var(index);
	return &shared->shares[index % SHARES];
}

/* Returns the new record's id, or 0 if there is no room. */
static __always_inline __u64 add_record(struct bpf_raw_tracepoint_args *context,
					struct capture_state *shared, __u64 site)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	__u64 id = __sync_add_and_fetch(&shared->last_id, 1), ids = bpf_get_current_pid_tgid();
	struct fault_record *record;
	struct mapping_walk walk;
	__u32 user = current_user();
	long size;

	if (user && find_share(shared, user)->records >= MAX_RECORDS / 2)
		return 0;
	bpf_map_update_elem(&records, &id, &blank_record, BPF_NOEXIST);
	record = bpf_map_lookup_elem(&records, &id);
	if (!record)
		return 0;

	__sync_fetch_and_add(&find_share(shared, user)->records, 1);
	record->user = user;
	record->fault = *fault_of(context);
	record->boot_ns = bpf_ktime_get_boot_ns();
	record->site = site;
	record->pid = ids >> 32;
	record->tid = ids;
	BPF_CORE_READ_STR_INTO(&record->name, task, group_leader, comm);
	bpf_get_current_comm(record->thread_name, sizeof(record->thread_name));
	size = bpf_get_stack(context, record->frames, sizeof(record->frames), BPF_F_USER_STACK);
	record->depth = size > 0 ? (__u64)size / sizeof(record->frames[0]) : 0;
	bpf_get_stack(context, record->places, sizeof(record->places),
		      BPF_F_USER_STACK | BPF_F_USER_BUILD_ID);
	add_path(BPF_CORE_READ(task, mm, exe_file), &record->exe);
	read_cgroup(task, &record->cgroup);
	walk.record = record;
	bpf_loop(RECORD_FRAMES + 1, step_through_frames, &walk, 0);

	shared->holds[record->fault.hold % HOLD_SLOTS] = record->fault.hold;
	__sync_lock_test_and_set(&record->id, id);
	return id;
}

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	return (hash ^ hash >> 29 ^ value) * 0x9e3779b97f4a7c15;
}

/* Not inlined, so that its frames take no stack from the deeper calls. */
static __noinline __u64 hash_stack(struct bpf_raw_tracepoint_args *context, __u64 hash)
{
	__u64 frames[RECORD_FRAMES];

	/* This zeroes the unused frames. */
	bpf_get_stack(context, frames, sizeof(frames), BPF_F_USER_STACK);
	for (int i = 0; i < RECORD_FRAMES; i++)
		hash = mix(hash, frames[i]);
	return hash;
}

static __always_inline __u64 site_of(struct bpf_raw_tracepoint_args *context)
{
	struct mtectl_fault *fault = fault_of(context);
	__u64 manner = fault->kind | fault->mode << 8 | fault->audit << 16 |
		       may_be_deliberate(fault) << 24;

	return hash_stack(context, mix(mix(mix(0, fault->pid_inode), manner), fault->lr));
}

static __always_inline struct site *add_site(struct bpf_raw_tracepoint_args *context,
					     struct capture_state *shared, __u64 key)
{
	struct site fresh = { .user = current_user() };

	if (fresh.user && find_share(shared, fresh.user)->sites >= MAX_SITES / 2)
		return NULL;
	fresh.pid_inode = fault_of(context)->pid_inode;
	fresh.kind = may_be_deliberate(fault_of(context)) ? MTECTL_FAULT_PAGE : MTECTL_FAULT_SYNC;
	fresh.pid = bpf_get_current_pid_tgid() >> 32;
	if (!bpf_map_update_elem(&sites, &key, &fresh, BPF_NOEXIST))
		__sync_fetch_and_add(&find_share(shared, fresh.user)->sites, 1);
	return bpf_map_lookup_elem(&sites, &key);
}

/* A program chooses its stack, and so could aim at the key of another's site. */
static __always_inline struct site *find_site(struct bpf_raw_tracepoint_args *context,
					      struct capture_state *shared, __u64 key)
{
	struct site *site = bpf_map_lookup_elem(&sites, &key);

	if (!site)
		site = add_site(context, shared, key);
	return site && site->pid_inode == fault_of(context)->pid_inode ? site : NULL;
}

/* A site gets another record only once the daemon has seen its last, or both would say the same. */
static __always_inline int deserves_record(struct site *site, const struct capture_state *shared)
{
	if (site->generation != shared->generation) {
		site->generation = shared->generation;
		site->records = 0;
	}
	return site->records < RECORDS_PER_SITE && site->last_record <= shared->last_examined;
}

/* Each fault ends up as exactly one of these: a record, a repeat, or a drop. */
SEC("raw_tp.w/mtectl_fault")
int capture_fault(struct bpf_raw_tracepoint_args *context)
{
	struct capture_state *shared = get_state();
	__u64 key, notice = NOTICE_REPEATS;
	struct site *site;

	if (!shared || fault_of(context)->pid_inode == shared->ignored_process)
		return 0;
	key = site_of(context);
	/* In a record, 0 stands for no site. */
	if (!key)
		key = 1;
	site = find_site(context, shared, key);
	if (!site || deserves_record(site, shared))
		notice = add_record(context, shared, site ? key : 0);

	if (notice && site) {
		site->last_record = notice;
		site->records++;
	} else if (site && site->last_record) {
		site->last_boot_ns = bpf_ktime_get_boot_ns();
		__sync_fetch_and_add(&site->repeats, 1);
		if (__sync_lock_test_and_set(&shared->has_repeats, 1))
			return 0;
	} else if (!notice) {
		if (!may_be_deliberate(fault_of(context)))
			__sync_fetch_and_add(&shared->dropped, 1);
		return 0;
	}
	bpf_ringbuf_output(&notices, &notice, sizeof(notice), 0);
	return 0;
}
