/* SPDX-License-Identifier: GPL-2.0-only OR GPL-2.0-or-later */
/* What the BPF programs hand to the daemon. */
#ifndef BPF_RECORDS_H
#define BPF_RECORDS_H

#include <linux/bpf.h>
#include <linux/filter.h>

#include "uapi/mtectl.h"

#define RECORD_FRAMES 32
#define RECORD_NAME 256
#define RECORD_NAMES 1024

/* Path components, each with its NUL. The slack lets the verifier see that one always fits. */
struct record_names {
	__u32 size;
	char text[RECORD_NAMES + RECORD_NAME];
};

struct fault_record {
	struct mtectl_fault fault;
	__u64 boot_ns;
	/* The same for faults of one kind with one stack in one process. */
	__u64 site;
	__u32 pid;
	__u32 tid;
	__u32 depth;
	char name[16];
	char thread_name[16];
	__u64 frames[RECORD_FRAMES];
	struct bpf_stack_build_id places[RECORD_FRAMES];
	struct record_names exe;    /* innermost first */
	struct record_names cgroup; /* outermost first */
};

#define FILTERS_MAX 256
#define FILTER_CODE_MAX 32768

/* The seccomp filters of all of a process's threads, end to end. */
struct filter_dump {
	__u64 last_seen;
	__u32 strict;
	__u32 incomplete;
	__u32 count;
	__u32 used;
	__u16 lengths[FILTERS_MAX];
	struct sock_filter code[FILTER_CODE_MAX + BPF_MAXINSNS];
};

#endif
