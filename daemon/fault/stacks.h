/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A fault's stacks as JSON, for report_build(). */
#ifndef FAULT_STACKS_H
#define FAULT_STACKS_H

#include "fault/report.h"

/* The fault's frames and link register, and two traces for each of two blocks. */
#define STACK_ADDRESSES (RECORD_FRAMES + 1 + 4 * TRACE_DEPTH)

/* Gives every code address that the stacks are made from, with zeros in unused places. */
void stacks_list_addresses(const struct evidence *evidence, uint64_t addresses[STACK_ADDRESSES]);
/* From a worker, which may take a minute, or from an earlier fault with the same stacks. */
int stacks_symbolise(const struct target *target, const struct evidence *evidence,
		     sd_json_variant **stacks);
/* With build ids and offsets only, for when the worker has failed. Reads no file. */
int stacks_bare(const struct evidence *evidence, sd_json_variant **stacks);

#endif
