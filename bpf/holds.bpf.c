// SPDX-License-Identifier: GPL-2.0-only
/*
 * Asks the module to hold the process. It runs after capture_fault(), which was attached first.
 * Its link is never pinned, so however the daemon ends, the holding ends with it.
 */
#include "state.h"

char LICENSE[] SEC("license") = "GPL";

SEC("raw_tp.w/mtectl_fault")
int hold_process(struct bpf_raw_tracepoint_args *context)
{
	struct capture_state *shared = get_state();
	__u64 hold = fault_of(context)->hold;

	if (shared && shared->holds[hold % HOLD_SLOTS] == hold) {
		shared->holds[hold % HOLD_SLOTS] = 0;
		fault_of(context)->want_hold = 1;
	}
	return 0;
}
