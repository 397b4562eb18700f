/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The BPF side of faults. It is pinned, so it goes on capturing while no daemon runs. */
#ifndef KERNEL_CAPTURE_H
#define KERNEL_CAPTURE_H

#include <bpf/libbpf.h>

#include "bpf/records.h"

struct capture {
	int records, sites, notices, state_map;
	struct capture_state *state;
	struct holds_bpf *holds;
};

/* Takes over what an earlier daemon has left, or starts anew. */
int capture_open(struct capture **capture);
void capture_close(struct capture *capture);

/* In between, a process that gets a record is held for module_release(). */
int capture_start_holding(struct capture *capture);
void capture_stop_holding(struct capture *capture);

void capture_delete_record(struct capture *capture, const struct fault_record *record);
bool capture_delete_site(struct capture *capture, uint64_t key, const struct site *site);

/* Fills @keys from the records or the sites, in ascending order, and returns their number. */
size_t capture_list(int map, uint64_t *keys, size_t room);

#endif
