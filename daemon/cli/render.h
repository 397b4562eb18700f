/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A fault in words: the whole report, and the pieces that tables and the HTML page share. */
#ifndef CLI_RENDER_H
#define CLI_RENDER_H

#include "cli/listing.h"

/* Prints a fault for people. */
void render_report(sd_json_variant *fault);
/* The report's first line: the cause, the access, and where in the block it was. */
struct cell render_headline(sd_json_variant *fault);
/* The innermost function of the stack @field that is no wrapper, without its parameters. */
struct cell render_where(sd_json_variant *fault, const char *field);
/* A file and line, or failing that a binary and an offset. */
struct cell render_location(sd_json_variant *frame);
/* The heading of "stack", "free_stack" or "alloc_stack". */
const char *render_stack_title(sd_json_variant *fault, const char *field);

#endif
