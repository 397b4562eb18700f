// SPDX-License-Identifier: GPL-2.0-or-later
/* faults, bugs and show. */
#include <string.h>

#include "cleanup.h"
#include "client.h"
#include "listing.h"
#include "render.h"
#include "text.h"
#include "timestamp.h"

#define SETTLE_USEC (20 * USEC_PER_SEC)
#define POLL_USEC 50000

#define PAIR_IF_SET(name, value) \
	SD_JSON_BUILD_PAIR_CONDITION(!!(value), name, SD_JSON_BUILD_INTEGER(value))

/* Someone who has just seen a crash expects to find it, though its report takes a moment. */
static int call_settled(const char *method, sd_json_variant *query, sd_json_variant **reply,
			struct failure *failure)
{
	int64_t deadline = clock_usec(CLOCK_MONOTONIC) + SETTLE_USEC;
	int err;

	while (!(err = client_call(method, query, reply, failure)) &&
	       json_integer(*reply, "pending") && clock_usec(CLOCK_MONOTONIC) < deadline) {
		*reply = sd_json_variant_unref(*reply);
		usleep(POLL_USEC);
	}
	return err;
}

static void note_gaps(sd_json_variant *reply)
{
	fflush(stdout);
	if (json_integer(reply, "pending"))
		fprintf(stderr, "mtectl: %" PRIi64 " more faults are still being examined\n",
			json_integer(reply, "pending"));
	if (json_integer(reply, "dropped"))
		fprintf(stderr,
			"mtectl: %" PRIi64 " faults on this host were dropped and are not listed\n",
			json_integer(reply, "dropped"));
}

static int first_page(const char *method, const struct arguments *arguments,
		      sd_json_variant **query, sd_json_variant **reply, struct failure *failure)
{
	if (sd_json_buildo(query, PAIR_IF_SET("pid", arguments->pid),
			   PAIR_IF_SET("since", arguments->since),
			   PAIR_IF_SET("until", arguments->until),
			   JSON_PAIR_TEXT("unit", arguments->unit)) < 0)
		return fail(failure, -ENOMEM, "%m");
	return call_settled(method, *query, reply, failure);
}

static struct cell cell_where(sd_json_variant *fault, const char *field)
{
	sd_json_variant *stack = sd_json_variant_by_key(fault, field);

	for (size_t i = 0; i < sd_json_variant_elements(stack); i++) {
		const char *function = json_string(sd_json_variant_by_index(stack, i), "function");

		if (function)
			return cell_printf("%.*s", (int)strcspn(function + 1, "(") + 1, function);
	}
	return cell_printf("-");
}

int verb_faults(const struct arguments *arguments, struct failure *failure)
{
	static const struct column columns[] = {
		{ "ID", "id", .right = true },
		{ "TIME", "time", .format = cell_time },
		{ "PID", "pid", .right = true },
		{ "NAME", .field = "name" },
		{ "CAUSE", .field = "cause" },
		{ "WHERE", "stack", .format = cell_where },
		{},
	};
	__cleanup(listing_free) struct listing listing = { columns, .arguments = arguments };
	__autojson sd_json_variant *query = NULL, *reply = NULL;
	int err = first_page("ListFaults", arguments, &query, &reply, failure);

	while (!err) {
		sd_json_variant *page = sd_json_variant_by_key(reply, "faults");
		size_t count = sd_json_variant_elements(page);

		if (!count)
			break;
		err = listing_add(&listing, page, failure);
		if (!err &&
		    sd_json_variant_set_field_integer(
			    &query, "after",
			    json_integer(sd_json_variant_by_index(page, count - 1), "id")) < 0)
			err = fail(failure, -ENOMEM, "%m");
		reply = sd_json_variant_unref(reply);
		if (!err)
			err = client_call("ListFaults", query, &reply, failure);
	}
	if (err)
		return err;
	listing_print(&listing, "No faults.");
	note_gaps(reply);
	return 0;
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
	__autojson sd_json_variant *query = NULL, *reply = NULL;
	int err = first_page("ListBugs", arguments, &query, &reply, failure);

	if (!err)
		err = listing_add(&listing, sd_json_variant_by_key(reply, "bugs"), failure);
	if (err)
		return err;
	listing_print(&listing, "No bugs.");
	note_gaps(reply);
	return 0;
}

int verb_show(const struct arguments *arguments, struct failure *failure)
{
	__autojson sd_json_variant *query = NULL, *reply = NULL;
	const char *name = arguments->operands[0];
	sd_json_variant *faults;
	int64_t id;
	int err;

	if (parse_positive(name, INT64_MAX, &id))
		err = sd_json_buildo(&query, SD_JSON_BUILD_PAIR_INTEGER("id", id));
	else if (strchr(name, '-'))
		err = sd_json_buildo(&query, JSON_PAIR_TEXT("bug", name));
	else
		return fail(failure, -EUSAGE,
			    "'%s' is not an ID; take one from 'mtectl faults' or 'mtectl bugs'",
			    name);
	err = err < 0 ? fail(failure, err, "%m") :
			call_settled("ListFaults", query, &reply, failure);
	if (err)
		return err;

	faults = sd_json_variant_by_key(reply, "faults");
	if (!sd_json_variant_elements(faults))
		return fail(
			failure, -ENOENT,
			"there is no fault or bug %s that you may see; 'mtectl faults' lists them",
			name);
	if (arguments->json)
		print_json_line(sd_json_variant_by_index(faults, 0));
	else
		render_report(sd_json_variant_by_index(faults, 0));
	return 0;
}
