// SPDX-License-Identifier: GPL-2.0-or-later
/* faults, bugs, show, watch and export. */
#include <string.h>

#include "base/text.h"
#include "cli/client.h"
#include "cli/render.h"
#include "cli/source.h"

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
	__cleanup(source_close) struct source source = {};
	__autojson sd_json_variant *page = NULL;
	int err = source_open(arguments, &source, failure);

	while (!err && !ferror(stdout) && !(err = source_next_page(&source, &page, failure)) &&
	       json_length(page))
		err = listing_add(&listing, page, failure);
	if (err)
		return err;
	listing_print(&listing, "No faults.");
	source_note_gaps(&source);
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
	__cleanup(source_close) struct source source = {};
	__autojson sd_json_variant *reply = NULL;
	int err = source_open(arguments, &source, failure);

	err = err ?: source_ask(&source, "ListBugs", &source.query, &reply, failure);
	err = err ?: listing_add(&listing, sd_json_variant_by_key(reply, "bugs"), failure);
	if (err)
		return err;
	listing_print(&listing, "No bugs.");
	source_note_gaps(&source);
	if (listing.count == MAX_LISTED_BUGS)
		fprintf(stderr, "mtectl: only the %d most frequent bugs are listed\n",
			MAX_LISTED_BUGS);
	return 0;
}

int verb_show(const struct arguments *arguments, struct failure *failure)
{
	__cleanup(source_close) struct source source = {};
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
	err = source_open(arguments, &source, failure) ?:
		      source_get_fault(&source, &query, &fault, failure);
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
		   json_integer(fault, "pid"), render_sentence(fault).text,
		   render_where(fault, "stack").text,
		   count > 1 ? cell_printf(" (%" PRIi64 " times)", count).text : "");
}

/* Prints what is new, or waits until there may be something. */
static int watch_step(struct source *source, bool json, struct failure *failure)
{
	__autojson sd_json_variant *page = NULL, *parameters = NULL, *reply = NULL;
	int err = source_next_page(source, &page, failure);

	for (size_t i = 0; i < json_length(page); i++)
		(json ? print_json_line : print_brief)(sd_json_variant_by_index(page, i));
	if (err || fflush(stdout) || json_length(page))
		return err;
	if (sd_json_buildo(&parameters, SD_JSON_BUILD_PAIR_INTEGER("last", source->query.after)) <
	    0)
		return fail(failure, -ENOMEM, "%m");
	return client_call("Wait", parameters, &reply, failure);
}

int verb_watch(const struct arguments *arguments, struct failure *failure)
{
	__cleanup(source_close) struct source source = { .settled = true };
	__autojson sd_json_variant *reply = NULL;
	int err = source_open(arguments, &source, failure);

	err = err   ?:
		      source_ask(&source, "ListFaults", &(struct query){ .after = INT64_MAX },
				 &reply, failure);
	if (err)
		return err;
	if (!arguments->since)
		source.query.after = json_integer(reply, "last");
	/* The daemon may be restarted meanwhile. */
	for (int failures = 0; failures < RECONNECTS && !ferror(stdout);
	     failures = err ? failures + 1 : 0) {
		err = watch_step(&source, arguments->json, failure);
		if (err)
			usleep(RECONNECT_USEC);
	}
	return err;
}
