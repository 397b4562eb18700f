/* SPDX-License-Identifier: GPL-2.0-only */
/* The few kernel fields that the programs read. libbpf finds their real offsets. */
#ifndef BPF_KERNEL_H
#define BPF_KERNEL_H

#include <linux/bpf.h>
#include <linux/types.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct inode {
	unsigned long i_ino;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
};

struct vm_area_struct {
	unsigned long vm_start, vm_end, vm_pgoff;
	struct file *vm_file;
};

struct mm_struct {
	struct file *exe_file;
	struct {
		void *vdso;
	} context;
};

struct kernfs_node {
	const char *name;
};

struct cgroup {
	int level;
	struct kernfs_node *kn;
	struct cgroup *ancestors[];
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct sock_fprog_kern {
	__u16 len;
	void *filter;
};

struct bpf_prog {
	struct sock_fprog_kern *orig_prog;
};

struct seccomp_filter {
	struct seccomp_filter *prev;
	struct bpf_prog *prog;
};

struct seccomp {
	int mode;
	struct seccomp_filter *filter;
};

struct user_namespace {
	struct user_namespace *parent;
	struct {
		__u32 val;
	} owner;
};

struct cred {
	struct {
		__u32 val;
	} uid;
	struct user_namespace *user_ns;
};

struct pid {
	__u64 ino;
};

struct task_struct {
	const struct cred *real_cred;
	struct task_struct *group_leader, *real_parent;
	struct pid *thread_pid;
	int tgid;
	char comm[16];
	struct mm_struct *mm;
	struct css_set *cgroups;
	struct seccomp seccomp;
};

struct bpf_iter__task {
	struct task_struct *task;
};

#pragma clang attribute pop

/* The name of the ancestor at @level; the root is at 0. */
static __always_inline const char *cgroup_name_at(struct cgroup *cgroup, __u64 level)
{
	struct cgroup **ancestors =
		(void *)cgroup + bpf_core_field_offset(struct cgroup, ancestors);
	struct cgroup *ancestor = NULL;

	bpf_probe_read_kernel(&ancestor, sizeof(void *), &ancestors[level]);
	return BPF_CORE_READ(ancestor, kn, name);
}

#endif
