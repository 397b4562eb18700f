// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints tables and lines, in which text from other processes cannot control the terminal. */
#include <libsmartcols/libsmartcols.h>
#include <stdarg.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "cli/listing.h"

struct cell cell_printf(const char *format, ...)
{
	struct cell cell;
	va_list values;

	va_start(values, format);
	vsnprintf(cell.text, sizeof(cell.text), format, values);
	va_end(values);
	return cell;
}

struct cell cell_time(sd_json_variant *item, const char *field)
{
	int64_t usec;

	if (timestamp_parse(json_string(item, field) ?: "", 0, &usec))
		return cell_printf("-");
	return cell_printf("%s", timestamp_format_local(usec).text);
}

static struct cell cell_plain(sd_json_variant *item, const char *field)
{
	if (sd_json_variant_is_integer(sd_json_variant_by_key(item, field)))
		return cell_printf("%" PRIi64, json_integer(item, field));
	return cell_printf("%s", json_string(item, field) ?: "-");
}

void print_json_line(sd_json_variant *item)
{
	sd_json_variant_dump(item, SD_JSON_FORMAT_NEWLINE, stdout, NULL);
}

void print_line(const char *format, ...)
{
	__autofree char *raw = NULL, *text = NULL;
	va_list values;

	va_start(values, format);
	if (vasprintf(&raw, format, values) < 0)
		raw = NULL;
	va_end(values);
	text = raw ? text_for_terminal(raw) : NULL;
	puts(text ?: "(out of memory)");
}

static bool make_table(struct listing *listing)
{
	listing->table = scols_new_table();
	if (!listing->table)
		return false;
	scols_table_enable_noheadings(listing->table, !listing->arguments->legend);
	scols_table_enable_noencoding(listing->table, true);
	scols_table_set_termforce(listing->table, SCOLS_TERMFORCE_NEVER);
	scols_table_set_column_separator(listing->table, "  ");

	for (const struct column *column = listing->columns; column->title; column++)
		if (!scols_table_new_column(listing->table, column->title, 0,
					    column->right ? SCOLS_FL_RIGHT : 0))
			return false;
	return true;
}

static bool add_row(struct listing *listing, sd_json_variant *item)
{
	struct libscols_line *line;

	if (!listing->table && !make_table(listing))
		return false;
	line = scols_table_new_line(listing->table, NULL);
	if (!line)
		return false;
	for (size_t i = 0; listing->columns[i].title; i++) {
		const struct column *column = &listing->columns[i];
		struct cell cell = (column->format ?: cell_plain)(item, column->field);

		scols_line_refer_data(line, i, text_for_terminal(cell.text));
	}
	return true;
}

int listing_add(struct listing *listing, sd_json_variant *items, struct failure *failure)
{
	for (size_t i = 0; i < sd_json_variant_elements(items); i++, listing->count++) {
		sd_json_variant *item = sd_json_variant_by_index(items, i);

		if (listing->arguments->json)
			print_json_line(item);
		else if (!add_row(listing, item))
			return fail(failure, -ENOMEM, "cannot make the table: %m");
	}
	return 0;
}

void listing_print(struct listing *listing, const char *if_empty)
{
	if (listing->table)
		scols_print_table(listing->table);
	else if (!listing->arguments->json && listing->arguments->legend)
		puts(if_empty);
}

void listing_free(struct listing *listing)
{
	scols_unref_table(TAKE(listing->table));
}
