/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command's output: tables, JSON lines and plain lines. */
#ifndef CLI_LISTING_H
#define CLI_LISTING_H

#include <systemd/sd-json.h>

#include "cli/cli.h"

/* Short text that is returned by value, so that nothing needs freeing. */
struct cell {
	char text[512];
};

struct column {
	const char *title;
	const char *field;
	/* Without it, the field is shown as it is. */
	struct cell (*format)(sd_json_variant *item, const char *field);
	bool right; /* aligned to the right */
};

/* JSON objects on standard output: as a table, or one on each line. */
struct listing {
	const struct column *columns; /* ends with a NULL title */
	const struct arguments *arguments;
	struct libscols_table *table;
	size_t count;
};

int listing_add(struct listing *listing, sd_json_variant *items, struct failure *failure);
/* Prints the table, or @if_empty. */
void listing_print(struct listing *listing, const char *if_empty);
void listing_free(struct listing *listing);

struct cell cell_printf(const char *format, ...) __attribute__((__format__(printf, 1, 2)));
struct cell cell_time(sd_json_variant *item, const char *field);
void print_json_line(sd_json_variant *item);
/* Like printf() with a newline added. Control characters, newlines included, are escaped. */
void print_line(const char *format, ...) __attribute__((__format__(printf, 1, 2)));

#endif
