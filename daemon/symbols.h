/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DAEMON_SYMBOLS_H
#define DAEMON_SYMBOLS_H

#include <systemd/sd-json.h>

#include "target.h"

#define BUILD_ID_MAX 20

/* A place in code: an address in the target, or failing that a build id and a file offset. */
struct place {
	uint64_t address;
	uint64_t offset;
	uint8_t build_id[BUILD_ID_MAX];
	bool has_build_id;
	bool is_return_address;
};

/* Parses the target's ELF files, so it belongs in a worker. */
struct symbols;

/* @exe is tried for places whose process has gone. */
struct symbols *symbols_new(const struct target *target, const char *exe);
/* Appends the frames at @place to an array: inlined functions first, then the real one. */
int symbols_append(struct symbols *symbols, struct place place, sd_json_variant **frames);
/* Whether the return address at @pc is still in the link register, and so in no frame record. */
bool symbols_is_frameless(struct symbols *symbols, struct place pc);

#endif
