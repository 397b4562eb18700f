/* SPDX-License-Identifier: GPL-2.0-only OR GPL-2.0-or-later */
/* What the BPF programs hand to the daemon. */
#ifndef BPF_RECORDS_H
#define BPF_RECORDS_H

#include <linux/bpf.h>
#include <linux/filter.h>

#include "uapi/mtectl.h"

/* The maps outlive the daemon. Any change to what they hold needs a new number here. */
#define RECORDS_LAYOUT 2

#define MAX_RECORDS 1024
#define MAX_SITES 8192
#define HOLD_SLOTS 256

#define SYSTEM_USERS 1000
#define SHARES 2048

/* What one user has in the maps. Anyone but root may have half of each. */
struct share {
	__s32 records, sites;
};

/* Other users may have the same share, but never that of a system user. */
static inline __u32 share_of(__u32 user)
{
	return (user < SYSTEM_USERS ? user : SYSTEM_USERS + user % (SHARES - SYSTEM_USERS)) %
	       SHARES;
}

#define RECORD_FRAMES 32
#define RECORD_MAPPINGS 8
#define RECORD_NAME 256
#define RECORD_NAMES 1024
#define RECORD_NOTES 2048

/* Path components, each with its NUL. The slack lets the verifier see that one always fits. */
struct record_names {
	__u32 size;
	char text[RECORD_NAMES + RECORD_NAME];
};

/* Code that is on the stack. Its path is from names_start to names_end in "paths". */
struct record_mapping {
	__u64 start, end, page_offset, inode;
	__u32 names_start, names_end;
};

/* Stays in its map, under its id, until the daemon has stored it. */
struct fault_record {
	struct mtectl_fault fault;
	__u64 id; /* written last */
	__u64 boot_ns;
	/* The same for faults of one kind with one stack in one process. 0 if the map was full. */
	__u64 site;
	__u32 pid;
	__u32 tid;
	__u32 user; /* its real uid, or the ordinary user who made its user namespace */
	__u32 depth;
	__u32 in_signal_handler;
	__u32 mapping_count;
	char name[16];
	char thread_name[16];
	__u64 frames[RECORD_FRAMES];
	struct bpf_stack_build_id places[RECORD_FRAMES];
	struct record_mapping mappings[RECORD_MAPPINGS];
	struct record_names paths;  /* innermost first */
	struct record_names exe;    /* innermost first */
	struct record_names cgroup; /* outermost first */
};

/* A program may protect pages of its own, and fault on them on purpose. */
static inline int may_be_deliberate(const struct mtectl_fault *fault)
{
	return fault->kind == MTECTL_FAULT_PAGE && !(fault->flags & MTECTL_FAULT_ON_TRAP);
}

/* Only the BPF program writes it. The daemon deletes it once the process has gone. */
struct site {
	__u64 repeats; /* faults that have no record of their own */
	__u64 last_boot_ns;
	__u64 last_record;
	__u64 pid_inode;
	__u32 pid;
	__u32 user;
	__u32 kind; /* MTECTL_FAULT_PAGE only if may_be_deliberate() */
	__u32 records;
	__u32 generation;
};

/* Mapped by the daemon. */
struct capture_state {
	__u64 last_id;
	__u64 dropped;
	__u64 holds[HOLD_SLOTS];     /* faults whose process is worth holding */
	__u64 has_repeats;	     /* cleared by the daemon before it reads the sites */
	struct share shares[SHARES]; /* lowered by the daemon */

	/* The rest is the daemon's to write. */
	__u64 epoch;	       /* random; tells these ids from those of other boots */
	__u64 program;	       /* a hash of the program that is attached */
	__u64 last_examined;   /* a record's id */
	__u64 ignored_process; /* the inode of a pidfd */
	__u32 generation;      /* a change makes each site give records again */
};

/* The ring buffer carries ids of records, and this. */
#define NOTICE_REPEATS 0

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
