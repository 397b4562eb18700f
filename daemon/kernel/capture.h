/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The BPF side of faults. It is pinned, so it goes on capturing while no daemon runs. */
#ifndef KERNEL_CAPTURE_H
#define KERNEL_CAPTURE_H

#include <bpf/libbpf.h>

#include "bpf/records.h"

struct capture {
	int records, notes, sites, notices, state_map;
	struct capture_state *state;
	struct holds_bpf *holds;
};

/* Takes over what an earlier daemon has left, or starts anew. */
int capture_open(struct capture **capture);
void capture_close(struct capture *capture);

/* Between these two calls, a process that gets a record is held for module_release(). */
int capture_start_holding(struct capture *capture);
void capture_stop_holding(struct capture *capture);

/* Notes are the daemon's own, and stay with a record. @size is at most RECORD_NOTES. */
void capture_write_notes(struct capture *capture, uint64_t id, const void *notes, size_t size);
bool capture_read_notes(struct capture *capture, uint64_t id, void *notes, size_t size);

void capture_count_dropped(struct capture *capture, int64_t change);
/* @user is the record's. */
void capture_delete_record(struct capture *capture, uint64_t id, uint32_t user);
bool capture_delete_site(struct capture *capture, uint64_t key, const struct site *site);

/* Fills @keys from the records or the sites, in ascending order, and returns their number. */
size_t capture_list(int map, uint64_t *keys, size_t room);

#endif
