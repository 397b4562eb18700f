/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef CLI_RENDER_H
#define CLI_RENDER_H

#include "cli/listing.h"

/* Prints a fault for people. */
void render_report(sd_json_variant *fault);
/* Its first line. */
struct cell render_sentence(sd_json_variant *fault);
/* The function to look at first in the stack @field. */
struct cell render_where(sd_json_variant *fault, const char *field);
/* A file and line, or failing that a binary and an offset. */
struct cell render_location(sd_json_variant *frame);
/* The heading of "stack", "free_stack" or "alloc_stack". */
const char *render_stack_title(sd_json_variant *fault, const char *field);

#endif
