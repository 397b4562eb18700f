/* SPDX-License-Identifier: GPL-2.0-only */
/* What the program that captures faults shares with the one that holds processes. */
#ifndef BPF_STATE_H
#define BPF_STATE_H

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "records.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct capture_state);
} state SEC(".maps");

static __always_inline struct capture_state *get_state(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&state, &zero);
}

/* The verifier forgets this pointer's type if it is kept on the stack, so fetch it anew. */
static __always_inline struct mtectl_fault *fault_of(struct bpf_raw_tracepoint_args *context)
{
	return (struct mtectl_fault *)*(volatile __u64 *)&context->args[0];
}

#endif
