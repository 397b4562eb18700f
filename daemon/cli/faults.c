// SPDX-License-Identifier: GPL-2.0-or-later
/* The verbs that print faults: faults, bugs, show, watch and export. */
#include <string.h>

#include "base/text.h"
#include "cli/client.h"
#include "cli/render.h"
#include "cli/fault_reader.h"

#define RECONNECT_USEC 250000
#define RECONNECTS 120

static struct cell cell_cause(sd_json_variant *fault, const char *field)
{
	return cell_printf("%s%s", json_string(fault, field),
			   json_boolean(fault, "follow_up") ? " (follow-up)" : "");
}

int verb_faults(const struct arguments *arguments, struct failure *failure)
{
	static const struct column columns[] = {
		{ "ID", "id", .right = true },
		{ "TIME", "time", .format = cell_time },
		{ "COUNT", "count", .right = true },
		{ "HOST", .field = "host" },
		{ "PID", "pid", .right = true },
		{ "NAME", .field = "name" },
		{ "CAUSE", "cause", .format = cell_cause },
		{ "WHERE", "stack", .format = render_where },
		{},
	};
	__cleanup(listing_free) struct listing listing = { columns, .arguments = arguments };
	__cleanup(fault_reader_close) struct fault_reader reader = {};
	__autojson sd_json_variant *page = NULL;
	int err = fault_reader_open(arguments, &reader, failure);

	if (err)
		return err;
	while (!ferror(stdout)) {
		err = fault_reader_next_page(&reader, &page, failure);
		if (err)
			return err;
		if (!json_length(page))
			break;
		err = listing_add(&listing, page, failure);
		if (err)
			return err;
	}
	listing_print(&listing, "No faults.");
	fault_reader_warn_if_incomplete(&reader);
	return 0;
}

int verb_export(const struct arguments *arguments, struct failure *failure)
{
	struct arguments as_json = *arguments;

	as_json.json = true;
	return verb_faults(&as_json, failure);
}

int verb_bugs(const struct arguments *arguments, struct failure *failure)
{
	static const struct column columns[] = {
		{ "BUG", .field = "bug" },
		{ "COUNT", "count", .right = true },
		{ "HOSTS", "hosts", .right = true },
		{ "LAST SEEN", "last_seen", .format = cell_time },
		{ "EXE", .field = "exe" },
		{ "CAUSE", .field = "cause" },
		{},
	};
	__cleanup(listing_free) struct listing listing = { columns, .arguments = arguments };
	__cleanup(fault_reader_close) struct fault_reader reader = {};
	__autojson sd_json_variant *reply = NULL;
	int err = fault_reader_open(arguments, &reader, failure);

	if (err)
		return err;
	err = fault_reader_call(&reader, "ListBugs", &reader.query, &reply, failure);
	if (err)
		return err;
	err = listing_add(&listing, sd_json_variant_by_key(reply, "bugs"), failure);
	if (err)
		return err;
	listing_print(&listing, "No bugs.");
	fault_reader_warn_if_incomplete(&reader);
	if (listing.count == MAX_LISTED_BUGS)
		fprintf(stderr, "mtectl: only the %d most frequent bugs are listed\n",
			MAX_LISTED_BUGS);
	return 0;
}

int verb_show(const struct arguments *arguments, struct failure *failure)
{
	__cleanup(fault_reader_close) struct fault_reader reader = {};
	__autojson sd_json_variant *fault = NULL;
	const char *name = arguments->operands[0];
	struct query query = {};
	int err;

	if (strchr(name, '-'))
		query = (struct query){ .bug = name, .first = true };
	else if (!parse_positive(name, INT64_MAX, &query.id))
		return fail(failure, -EUSAGE,
			    "'%s' is not an ID; take one from 'mtectl faults' or 'mtectl bugs'",
			    name);
	err = fault_reader_open(arguments, &reader, failure);
	if (err)
		return err;
	err = fault_reader_get(&reader, &query, &fault, failure);
	if (err)
		return err;
	if (!fault)
		return fail(
			failure, -ENOENT,
			"there is no fault or bug %s that you may see; 'mtectl faults' lists them",
			name);
	if (arguments->json)
		print_json_line(fault);
	else
		render_report(fault);
	return 0;
}

static void print_brief(sd_json_variant *fault)
{
	int64_t count = json_integer(fault, "count");

	print_line("%s  #%" PRIi64 "  %s[%" PRIi64 "]  %s, in %s%s", cell_time(fault, "time").text,
		   json_integer(fault, "id"), json_string(fault, "name"),
		   json_integer(fault, "pid"), render_headline(fault).text,
		   render_where(fault, "stack").text,
		   count > 1 ? cell_printf(" (%" PRIi64 " times)", count).text : "");
}

/* Prints the next page of faults. If there is none, waits until the daemon has stored more. */
static int watch_step(struct fault_reader *reader, bool json, struct failure *failure)
{
	void (*print)(sd_json_variant *fault) = json ? print_json_line : print_brief;
	__autojson sd_json_variant *page = NULL, *parameters = NULL, *reply = NULL;
	int err = fault_reader_next_page(reader, &page, failure);

	if (err)
		return err;
	for (size_t i = 0; i < json_length(page); i++)
		print(sd_json_variant_by_index(page, i));
	/* main() reports a failed write. */
	if (fflush(stdout) || json_length(page))
		return 0;

	err = sd_json_buildo(&parameters, SD_JSON_BUILD_PAIR_INTEGER("last", reader->query.after));
	if (err < 0)
		return fail(failure, -ENOMEM, "%m");
	return client_call("Wait", parameters, &reply, failure);
}

int verb_watch(const struct arguments *arguments, struct failure *failure)
{
	__cleanup(fault_reader_close) struct fault_reader reader = { .skip_wait = true };
	/* It matches no fault, and the reply still has the last one's ID. */
	const struct query beyond_last = { .after = INT64_MAX };
	__autojson sd_json_variant *reply = NULL;
	int err = fault_reader_open(arguments, &reader, failure);
	int failures = 0;

	if (err)
		return err;
	err = fault_reader_call(&reader, "ListFaults", &beyond_last, &reply, failure);
	if (err)
		return err;
	if (!arguments->since)
		reader.query.after = json_integer(reply, "last");

	/* Failures are retried, so that watching outlasts a restart of the daemon. */
	while (failures < RECONNECTS && !ferror(stdout)) {
		err = watch_step(&reader, arguments->json, failure);
		failures = err ? failures + 1 : 0;
		if (err)
			usleep(RECONNECT_USEC);
	}
	return err;
}
