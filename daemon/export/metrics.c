// SPDX-License-Identifier: GPL-2.0-or-later
/* The page of metrics. Every label has a bounded number of values. */
#include <string.h>

#include "base/text.h"
#include "enforce/active_policy.h"
#include "enforce/status.h"
#include "export/metrics.h"
#include "process/identity.h"
#include "store/store_query.h"

#define MAX_UNITS 100

enum gauge {
	PROTECTED,
	FROM_START,
	UNPROTECTED,
	TAGGED_BYTES,
	GAUGE_COUNT
};

struct census {
	struct module *module; /* NULL if it cannot be reached */
	/* The last is for all that find no room. */
	struct unit_figures {
		char name[256];
		int64_t values[GAUGE_COUNT];
	} units[MAX_UNITS + 1];
	size_t count;
};

static void write_header(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_single(FILE *out, const char *name, const char *type, const char *help,
			 uint64_t value)
{
	write_header(out, name, type, help);
	fprintf(out, "%s %" PRIu64 "\n", name, value);
}

static void write_label(FILE *out, char before, const char *name, const char *value)
{
	__autofree char *text = text_for_terminal(value ?: "");

	fprintf(out, "%c%s=\"", before, name);
	for (const char *next = text ?: ""; *next; next++)
		fprintf(out, strchr("\"\\", *next) ? "\\%c" : "%c", *next);
	fputc('"', out);
}

static void write_bugs(FILE *out, const char *name, const char *type, const char *help,
		       sd_json_variant *rows)
{
	write_header(out, name, type, help);
	for (size_t i = 0; i < sd_json_variant_elements(rows); i++) {
		sd_json_variant *row = sd_json_variant_by_index(rows, i);

		fputs(name, out);
		write_label(out, '{', "bug", json_string(row, "bug"));
		write_label(out, ',', "cause", json_string(row, "cause"));
		if (json_string(row, "unit"))
			write_label(out, ',', "unit", json_string(row, "unit"));
		fprintf(out, "} %" PRIi64 "\n", json_integer(row, "value"));
	}
}

static int64_t *figures_of(struct census *census, const char *unit)
{
	size_t i = 0;

	while (i < census->count && strcmp(census->units[i].name, unit) != 0)
		i++;
	if (i >= MAX_UNITS) {
		i = MAX_UNITS;
		unit = "other";
	}
	if (i == census->count)
		strlcpy(census->units[census->count++].name, unit, sizeof(census->units[i].name));
	return census->units[i].values;
}

static int count_process(const struct process *process, void *data)
{
	__cleanup(identity_free) struct identity identity = {};
	struct census *census = data;
	struct rule rule;
	bool wanted =
		rule_setting(active_policy_match(identity_read(process, &identity), &rule)).mode;
	__autojson sd_json_variant *status = NULL;
	struct failure ignored;
	int64_t *values;

	if (census->module && status_uses_tags(census->module, process))
		status_describe(process, true, &status, &ignored);
	if (!status && !wanted)
		return 0;
	values = figures_of(census, identity.unit ?: "");
	values[PROTECTED] += json_boolean(status, "protected");
	values[FROM_START] += json_boolean(status, "from_start");
	values[UNPROTECTED] += wanted && !json_boolean(status, "protected");
	values[TAGGED_BYTES] += json_integer(status, "tagged_bytes");
	return 0;
}

void metrics_write_processes(FILE *out)
{
	static const char *const gauges[GAUGE_COUNT][2] = {
		{ "mtectl_protected_processes", "Processes that check tags and get them." },
		{ "mtectl_protected_from_start_processes",
		  "Those of them that have been protected since before their first allocation." },
		{ "mtectl_unprotected_processes",
		  "Processes that a rule covers and that are not protected." },
		{ "mtectl_tagged_bytes", "Memory in use that tags protect." },
	};
	struct census census = {};

	module_connect(&census.module);
	process_for_each(count_process, &census);
	write_single(
		out, "mtectl_missed_events_total", "counter",
		"Starts, library loads and seccomp filters that mtectld did not answer in time.",
		census.module ? module_count_missed(census.module) : 0);
	module_disconnect(census.module);
	for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		write_header(out, gauges[gauge][0], "gauge", gauges[gauge][1]);
		for (size_t i = 0; i < census.count; i++) {
			fputs(gauges[gauge][0], out);
			write_label(out, '{', "unit", census.units[i].name);
			fprintf(out, "} %" PRIi64 "\n", census.units[i].values[gauge]);
		}
	}
}

void metrics_write(const struct metrics_sources *sources, FILE *out)
{
	struct fault_pipeline *pipeline = *sources->pipeline;
	struct backlog backlog = {};
	__autojson sd_json_variant *totals = NULL;
	struct failure failure;
	struct store *store;

	if (pipeline)
		backlog = fault_pipeline_settle(pipeline, 0, 0);
	if (!recorder_store(sources->recorder, &store, &failure))
		recorder_check(sources->recorder, store_totals(store, &totals, &failure), &failure);
	write_bugs(out, "mtectl_faults_total", "counter", "Faults that were stored.",
		   sd_json_variant_by_key(totals, "series"));
	write_bugs(out, "mtectl_bug_first_seen_timestamp_seconds", "gauge",
		   "When the newest bugs first occurred here.",
		   sd_json_variant_by_key(totals, "newest"));
	write_single(out, "mtectl_dropped_faults_total", "counter",
		     "Faults that will never be stored.", backlog.dropped);
	write_single(out, "mtectl_pending_faults", "gauge", "Faults that wait for their report.",
		     backlog.pending);
	write_single(out, "mtectl_policy_stale", "gauge", "1 if the configuration was refused.",
		     policy_manager_is_stale(sources->policy));
	write_single(out, "mtectl_ready", "gauge", "1 if this host can protect processes.",
		     !!pipeline);
}
