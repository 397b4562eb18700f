/* SPDX-License-Identifier: GPL-2.0-only OR GPL-2.0-or-later */
/* What process_events.bpf.c shares with the daemon. Nothing here is pinned, so it can change. */
#ifndef BPF_PROCESS_EVENTS_H
#define BPF_PROCESS_EVENTS_H

#include "uapi/mtectl.h"

/* A key is the name of an executable or a cgroup, cut to fit, and cut after any '@'. */
#define WATCHED_NAME_SIZE 64
/* Two names for each rule, of the old policy and of the new one. */
#define MAX_WATCHED_NAMES 4096

struct watched_name {
	__u32 generation; /* of the last policy that had it */
	__u32 protects;	  /* not every rule with this name exempts */
};

/* Each class of user has its own ring, so that it cannot crowd out those before it. */
enum event_ring {
	RING_ROOT,
	RING_SYSTEM_USERS,
	RING_OTHER_USERS,
	RING_COUNT,
};

/* Where the daemon was in a ring, and when that was first seen. */
struct ring_progress {
	__u64 position, since_ns;
};

/* Beside enum mtectl_event_kind. */
#define EVENT_KIND_MOVED 0xff

struct event_record {
	__u64 pid_inode;
	__u64 hold;
	__u64 time_ns; /* CLOCK_MONOTONIC */
	__u32 pid;
	__u32 kind;
};

#endif
