// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "cli/client.h"
#include "cli/resymbolise.h"
#include "cli/source.h"

#define SETTLE_USEC (20 * USEC_PER_SEC)
#define SETTLE_FOREIGN_USEC (3 * USEC_PER_SEC)
#define POLL_USEC 50000

int source_open(const struct arguments *arguments, struct source *source, struct failure *failure)
{
	source->query = (struct query){ .pid = arguments->pid,
					.since = arguments->since,
					.until = arguments->until,
					.unit = arguments->unit };
	return arguments->db ? store_open(arguments->db, STORE_READ, &source->store, failure) : 0;
}

void source_close(struct source *source)
{
	store_close(TAKE(source->store));
}

/* Someone who has just seen a crash expects to find it, though its report takes a moment. */
static int64_t patience_for(sd_json_variant *reply)
{
	if (json_integer(reply, "pending") > json_integer(reply, "foreign"))
		return SETTLE_USEC;
	return json_integer(reply, "pending") ? SETTLE_FOREIGN_USEC : 0;
}

static int call_settled(struct source *source, const char *method, sd_json_variant *parameters,
			sd_json_variant **reply, struct failure *failure)
{
	int64_t began = clock_usec(CLOCK_MONOTONIC);
	int err;

	while (!(err = client_call(method, parameters, reply, failure)) && !source->settled &&
	       clock_usec(CLOCK_MONOTONIC) - began < patience_for(*reply)) {
		*reply = sd_json_variant_unref(*reply);
		usleep(POLL_USEC);
	}
	source->settled = true;
	source->pending = json_integer(*reply, "pending");
	source->dropped = json_integer(*reply, "dropped");
	return err;
}

int source_ask(struct source *source, const char *method, const struct query *query,
	       sd_json_variant **reply, struct failure *failure)
{
	__autojson sd_json_variant *parameters = NULL;

	if (source->store)
		return store_answer(source->store, method, query, reply, failure);
	if (sd_json_buildo(&parameters, JSON_PAIR_IF_SET("id", query->id),
			   JSON_PAIR_IF_SET("after", query->after),
			   JSON_PAIR_IF_SET("pid", query->pid),
			   JSON_PAIR_IF_SET("since", query->since),
			   JSON_PAIR_IF_SET("until", query->until),
			   JSON_PAIR_TEXT("unit", query->unit), JSON_PAIR_TEXT("bug", query->bug),
			   SD_JSON_BUILD_PAIR_CONDITION(query->first, "first",
							SD_JSON_BUILD_BOOLEAN(true))) < 0)
		return fail(failure, -ENOMEM, "%m");
	return call_settled(source, method, parameters, reply, failure);
}

int source_next_page(struct source *source, sd_json_variant **page, struct failure *failure)
{
	__autojson sd_json_variant *reply = NULL;
	int err = source_ask(source, "ListFaults", &source->query, &reply, failure);
	size_t count;

	if (err)
		return err;
	sd_json_variant_unref(*page);
	*page = sd_json_variant_ref(sd_json_variant_by_key(reply, "faults"));
	count = sd_json_variant_elements(*page);
	source->query.after =
		count ? json_integer(sd_json_variant_by_index(*page, count - 1), "id") :
			json_integer(reply, "last");
	return 0;
}

int source_get_fault(struct source *source, const struct query *query, sd_json_variant **fault,
		     struct failure *failure)
{
	__autojson sd_json_variant *reply = NULL;
	int err = source_ask(source, "ListFaults", query, &reply, failure);

	if (err)
		return err;
	*fault = sd_json_variant_ref(
		sd_json_variant_by_index(sd_json_variant_by_key(reply, "faults"), 0));
	return *fault && resymbolise_fault(fault) < 0 ? fail(failure, -ENOMEM, "%m") : 0;
}

void source_note_gaps(const struct source *source)
{
	fflush(stdout);
	if (source->pending)
		fprintf(stderr, "mtectl: %" PRIi64 " more faults are still being examined\n",
			source->pending);
	if (source->dropped)
		fprintf(stderr,
			"mtectl: %" PRIi64 " faults on this host were dropped and are not listed\n",
			source->dropped);
}
