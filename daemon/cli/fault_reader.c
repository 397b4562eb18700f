// SPDX-License-Identifier: GPL-2.0-or-later
/* Queries the daemon or a store file for faults and bugs, with the same replies from both. */
#include <string.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "cli/client.h"
#include "cli/resymbolise.h"
#include "cli/fault_reader.h"

#define OWN_PENDING_USEC (20 * USEC_PER_SEC)
#define FOREIGN_PENDING_USEC (3 * USEC_PER_SEC)
#define POLL_USEC 50000

int fault_reader_open(const struct arguments *arguments, struct fault_reader *reader,
		      struct failure *failure)
{
	reader->query = (struct query){ .pid = arguments->pid,
					.since = arguments->since,
					.until = arguments->until,
					.unit = arguments->unit };
	if (!arguments->db)
		return 0;
	return store_open(arguments->db, STORE_READ, &reader->store, failure);
}

void fault_reader_close(struct fault_reader *reader)
{
	store_close(TAKE(reader->store));
}

/*
 * How long to wait for the faults that the daemon is still examining. Someone who has just seen
 * a crash expects to find it. "foreign" counts those of them that another user could delay,
 * and they get only a short wait.
 */
static int64_t wait_limit_usec(sd_json_variant *reply)
{
	if (json_integer(reply, "pending") > json_integer(reply, "foreign"))
		return OWN_PENDING_USEC;
	return json_integer(reply, "pending") ? FOREIGN_PENDING_USEC : 0;
}

/* A reader's first call is repeated while faults are pending. */
static int call_daemon(struct fault_reader *reader, const char *method, sd_json_variant *parameters,
		       sd_json_variant **reply, struct failure *failure)
{
	int64_t began = clock_usec(CLOCK_MONOTONIC);

	for (;;) {
		int err = client_call(method, parameters, reply, failure);

		if (err)
			return err;
		if (reader->skip_wait ||
		    clock_usec(CLOCK_MONOTONIC) - began >= wait_limit_usec(*reply))
			break;
		*reply = sd_json_variant_unref(*reply);
		usleep(POLL_USEC);
	}
	reader->skip_wait = true;
	reader->pending = json_integer(*reply, "pending");
	reader->dropped = json_integer(*reply, "dropped");
	return 0;
}

int fault_reader_call(struct fault_reader *reader, const char *method, const struct query *query,
		      sd_json_variant **reply, struct failure *failure)
{
	__autojson sd_json_variant *parameters = NULL;

	if (reader->store)
		return store_answer(reader->store, method, query, reply, failure);
	if (sd_json_buildo(&parameters, JSON_PAIR_IF_SET("id", query->id),
			   JSON_PAIR_IF_SET("after", query->after),
			   JSON_PAIR_IF_SET("pid", query->pid),
			   JSON_PAIR_IF_SET("since", query->since),
			   JSON_PAIR_IF_SET("until", query->until),
			   JSON_PAIR_TEXT("unit", query->unit), JSON_PAIR_TEXT("bug", query->bug),
			   SD_JSON_BUILD_PAIR_CONDITION(query->first, "first",
							SD_JSON_BUILD_BOOLEAN(true))) < 0)
		return fail(failure, -ENOMEM, "%m");
	return call_daemon(reader, method, parameters, reply, failure);
}

int fault_reader_next_page(struct fault_reader *reader, sd_json_variant **page,
			   struct failure *failure)
{
	__autojson sd_json_variant *reply = NULL;
	int err = fault_reader_call(reader, "ListFaults", &reader->query, &reply, failure);
	size_t count;

	if (err)
		return err;
	sd_json_variant_unref(*page);
	*page = sd_json_variant_ref(sd_json_variant_by_key(reply, "faults"));
	count = sd_json_variant_elements(*page);
	reader->query.after =
		count ? json_integer(sd_json_variant_by_index(*page, count - 1), "id") :
			json_integer(reply, "last");
	return 0;
}

int fault_reader_get(struct fault_reader *reader, const struct query *query,
		     sd_json_variant **fault, struct failure *failure)
{
	__autojson sd_json_variant *reply = NULL;
	int err = fault_reader_call(reader, "ListFaults", query, &reply, failure);

	if (err)
		return err;
	*fault = sd_json_variant_ref(
		sd_json_variant_by_index(sd_json_variant_by_key(reply, "faults"), 0));
	if (*fault && resymbolise_fault(fault) < 0)
		return fail(failure, -ENOMEM, "%m");
	return 0;
}

void fault_reader_warn_if_incomplete(const struct fault_reader *reader)
{
	fflush(stdout);
	if (reader->pending)
		fprintf(stderr, "mtectl: %" PRIi64 " more faults are not stored yet\n",
			reader->pending);
	if (reader->dropped)
		fprintf(stderr,
			"mtectl: %" PRIi64 " faults on this host were dropped and are not listed\n",
			reader->dropped);
}
