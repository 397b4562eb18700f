/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Function names and source lines for a target's addresses. Only for workers. */
#ifndef FAULT_SYMBOLS_H
#define FAULT_SYMBOLS_H

#include <systemd/sd-json.h>

#include "bpf/records.h"
#include "process/target.h"

struct symbols;

/* @record supplies build ids, to check files against and for those that are not found. */
struct symbols *symbols_new(const struct target *target, const struct fault_record *record);
/* Appends the frames at an address of the target to an array. */
int symbols_append(struct symbols *symbols, uint64_t address, bool is_return_address,
		   sd_json_variant **frames);
/* Whether the return address at @pc is still in the link register, and so in no frame record. */
bool symbols_is_frameless(struct symbols *symbols, uint64_t pc);

#endif
