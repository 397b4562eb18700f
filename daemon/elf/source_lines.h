/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From an address in a binary to functions, files and lines. */
#ifndef ELF_SOURCE_LINES_H
#define ELF_SOURCE_LINES_H

#include <elfutils/libdwfl.h>
#include <systemd/sd-json.h>

#define DEBUG_BY_BUILD_ID "usr/lib/debug/.build-id/%.2s/%s.debug"

/* Appends copies of @frame, filled in for @address: inlined functions first, then the real one. */
int source_lines_append(Dwfl_Module *module, Dwarf_Addr address, sd_json_variant *frame,
			sd_json_variant **frames);

#endif
