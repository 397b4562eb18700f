// SPDX-License-Identifier: GPL-2.0-or-later
/* The verb report: one HTML page that ranks the bugs, with no script and nothing to fetch. */
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "cli/render.h"
#include "cli/fault_reader.h"

#define DETAILED_BUGS 50
#define PLOT_HEIGHT 100

static const char head[] =
	"<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"
	"<meta name=viewport content='width=device-width,initial-scale=1'>\n"
	"<meta http-equiv=Content-Security-Policy content=\"default-src 'none';style-src 'unsafe-inline'\">\n"
	"<title>Memory bugs</title>\n<style>\n"
	":root{color-scheme:light dark;--faint:#8882;--dim:light-dark(#586069,#9aa4af);--ink:light-dark(#0b5cad,#6cb2ff)}\n"
	"body{font:15px/1.45 system-ui,sans-serif;max-width:70rem;margin:2rem auto;padding:0 1rem}\n"
	"h1{margin:0}h2{font-size:1.15rem;margin:0}h3{font-size:.9rem;margin:1rem 0 .2rem}\n"
	"a{color:var(--ink)}p{margin:.2rem 0 1rem}p,th,small,.axis,li span{color:var(--dim)}\n"
	"table{border-collapse:collapse;width:100%}th{font-weight:500}\n"
	"td,th{text-align:left;padding:.25rem .6rem .25rem 0;border-bottom:1px solid var(--faint)}\n"
	".n{text-align:right;font-variant-numeric:tabular-nums;padding-right:1.2rem}\n"
	"td a,time{white-space:nowrap}h2,td,li,p{overflow-wrap:anywhere}.n{overflow-wrap:normal}\n"
	"code,ol{font:13px/1.5 ui-monospace,monospace}ol{margin:0}\n"
	"section{margin-top:2.5rem}.wide{overflow-x:auto}.wide table{min-width:45rem}\n"
	".pair{display:grid;grid-template-columns:repeat(auto-fit,minmax(18rem,1fr));gap:0 2rem;align-items:start}\n"
	"svg{display:block;width:100%;height:5rem;fill:var(--ink);border-bottom:1px solid var(--dim)}\n"
	".axis{display:flex;justify-content:space-between;gap:1rem;font-size:.8rem;margin-bottom:.8rem}\n"
	"</style>\n<h1>Memory bugs</h1>\n";

/* Like printf() with only %s. Each argument is escaped, and NULL is "unknown". */
static void print_html(const char *markup, ...)
{
	va_list values;

	va_start(values, markup);
	for (const char *conversion; (conversion = strstr(markup, "%s")); markup = conversion + 2) {
		__autofree char *text =
			text_for_terminal(va_arg(values, const char *) ?: "unknown");

		fwrite(markup, 1, conversion - markup, stdout);
		for (const char *next = text ?: ""; *next; next++)
			printf(strchr("&<>\"'", *next) ? "&#%d;" : "%c", *next);
	}
	fputs(markup, stdout);
	va_end(values);
}

/* With commas between the thousands. */
static struct cell format_number(int64_t value)
{
	if (value < 1000)
		return cell_printf("%" PRIi64, value);
	return cell_printf("%.32s,%03d", format_number(value / 1000).text, (int)(value % 1000));
}

static struct cell format_field(sd_json_variant *item, const char *field)
{
	return format_number(json_integer(item, field));
}

static struct cell format_count(int64_t value, const char *noun)
{
	return cell_printf("%.32s %s%s", format_number(value).text, noun, value == 1 ? "" : "s");
}

static struct cell format_time(int64_t usec)
{
	struct timestamp_text time = timestamp_format(usec);

	return cell_printf("%.10s %.8s", time.text, time.text + strlen("2027-01-31T"));
}

static int64_t time_of(sd_json_variant *bug, const char *field)
{
	int64_t usec = 0;

	timestamp_parse_exact(json_string(bug, field) ?: "", &usec);
	return usec;
}

static void write_plot(sd_json_variant *timeline, const struct query *range)
{
	int64_t peak = 1, step_usec = (range->until - range->since) / TIMELINE_STEPS + 1;

	for (size_t i = 0; i < json_length(timeline); i++)
		if (json_integer(sd_json_variant_by_index(timeline, i), "count") > peak)
			peak = json_integer(sd_json_variant_by_index(timeline, i), "count");
	printf("<svg viewBox='0 0 %d %d' preserveAspectRatio=none role=img aria-label='Faults over time'>",
	       TIMELINE_STEPS, PLOT_HEIGHT);
	for (size_t i = 0; i < json_length(timeline); i++) {
		sd_json_variant *bar = sd_json_variant_by_index(timeline, i);
		int64_t step = json_integer(bar, "step"), count = json_integer(bar, "count");
		double height = count ? 2 + (double)count / (double)peak * (PLOT_HEIGHT - 2) : 0;

		printf("<rect x=%" PRIi64 " y=%.1f width=.85 height=%.1f>", step,
		       PLOT_HEIGHT - height, height);
		print_html("<title>%s from %s</title></rect>", format_count(count, "fault").text,
			   format_time(range->since + step * step_usec).text);
	}
	print_html(
		"</svg>\n<div class=axis><time>%s</time><span>tallest bar: %s</span><time>%s</time></div>\n",
		format_time(range->since).text, format_count(peak, "fault").text,
		format_time(range->until).text);
}

static void write_counts(const char *title, sd_json_variant *rows, const char *field)
{
	print_html("<table><tr><th>%s<th class=n>Faults\n", title);
	for (size_t i = 0; i < json_length(rows); i++) {
		sd_json_variant *row = sd_json_variant_by_index(rows, i);

		print_html("<tr><td><code>%s</code> <small>%s</small><td class=n>%s\n",
			   json_string(row, field),
			   json_integer(row, "hosts") ?
				   format_count(json_integer(row, "hosts"), "host").text :
				   "",
			   format_field(row, "count").text);
	}
	print_html("</table>\n");
}

static void write_stack(sd_json_variant *fault, const char *field)
{
	sd_json_variant *frames = sd_json_variant_by_key(fault, field);

	if (!json_length(frames))
		return;
	print_html("<h3>%s</h3><ol start=0>\n", render_stack_title(fault, field));
	for (size_t i = 0; i < json_length(frames); i++) {
		sd_json_variant *frame = sd_json_variant_by_index(frames, i);

		print_html("<li>%s <span>%s</span>\n", json_string(frame, "function") ?: "??",
			   render_location(frame).text);
	}
	print_html("</ol>\n");
}

static int write_bug(struct fault_reader *reader, sd_json_variant *bug, sd_json_variant *fault,
		     struct failure *failure)
{
	__autojson sd_json_variant *details = NULL;
	struct query query = reader->query;
	int err;

	query.bug = json_string(bug, "bug");
	err = fault_reader_call(reader, "DescribeBug", &query, &details, failure);
	if (err)
		return err;
	print_html("<section id='%s'><h2>%s</h2>\n<p><code>%s</code> in %s: %s on %s</p>\n",
		   query.bug, fault ? render_headline(fault).text : json_string(bug, "cause"),
		   query.bug, json_string(bug, "exe"),
		   format_count(json_integer(bug, "count"), "fault").text,
		   format_count(json_integer(bug, "hosts"), "host").text);
	write_plot(sd_json_variant_by_key(details, "timeline"), &query);
	print_html("<div class=pair>\n");
	write_counts("Hosts most affected", sd_json_variant_by_key(details, "hosts"), "host");
	write_counts("Builds", sd_json_variant_by_key(details, "builds"), "build_id");
	print_html("</div>\n");
	write_stack(fault, "stack");
	write_stack(fault, "free_stack");
	write_stack(fault, "alloc_stack");
	print_html("</section>\n");
	return 0;
}

/* Also narrows the query to the time in which there are faults. */
static void write_ranking(sd_json_variant *bugs, sd_json_variant *const *faults,
			  struct query *query)
{
	int64_t total = 0;

	query->since = INT64_MAX;
	query->until = 0;
	for (size_t i = 0; i < json_length(bugs); i++) {
		sd_json_variant *bug = sd_json_variant_by_index(bugs, i);

		total += json_integer(bug, "count");
		query->since = MIN(query->since, time_of(bug, "first_seen"));
		query->until = MAX(query->until, time_of(bug, "last_seen"));
	}
	print_html(
		"<p>%s and %s, from %s to %s. Times are in UTC.</p>\n<div class=wide><table><tr><th>Bug<th>Cause"
		"<th>Where<th>Program<th class=n>Faults<th class=n>Hosts<th>Last seen\n",
		format_count((int64_t)json_length(bugs), "bug").text,
		format_count(total, "fault").text, format_time(query->since).text,
		format_time(query->until).text);
	for (size_t i = 0; i < json_length(bugs); i++) {
		sd_json_variant *bug = sd_json_variant_by_index(bugs, i);

		print_html(i < DETAILED_BUGS ? "<tr><td><a href='#%s'><code>%s</code></a>" :
					       "<tr><td><code>%s</code>",
			   json_string(bug, "bug"), json_string(bug, "bug"));
		print_html(
			"<td>%s<td><code>%s</code><td>%s<td class=n>%s<td class=n>%s<td><time>%s</time>\n",
			json_string(bug, "cause"),
			i < DETAILED_BUGS ? render_where(faults[i], "stack").text : "",
			basename(json_string(bug, "exe") ?: ""), format_field(bug, "count").text,
			format_field(bug, "hosts").text,
			format_time(time_of(bug, "last_seen")).text);
	}
	print_html("</table></div>\n");
}

/* The first fault of each bug that gets a section of its own. */
struct first_faults {
	sd_json_variant *faults[DETAILED_BUGS];
	size_t count;
};

static void first_faults_free(struct first_faults *first)
{
	for (size_t i = 0; i < first->count; i++)
		sd_json_variant_unref(first->faults[i]);
}

static int first_faults_read(struct fault_reader *reader, sd_json_variant *bugs,
			     struct first_faults *first, struct failure *failure)
{
	first->count = MIN(json_length(bugs), DETAILED_BUGS);
	for (size_t i = 0; i < first->count; i++) {
		sd_json_variant *bug = sd_json_variant_by_index(bugs, i);
		struct query query = { .bug = json_string(bug, "bug"), .first = true };
		int err = fault_reader_get(reader, &query, &first->faults[i], failure);

		if (err)
			return err;
	}
	return 0;
}

int verb_report(const struct arguments *arguments, struct failure *failure)
{
	__cleanup(fault_reader_close) struct fault_reader reader = {};
	__cleanup(first_faults_free) struct first_faults first = {};
	__autojson sd_json_variant *reply = NULL;
	sd_json_variant *bugs;
	int err;

	if (isatty(STDOUT_FILENO))
		return fail(failure, -EUSAGE, "report writes HTML; add '> report.html'");
	err = fault_reader_open(arguments, &reader, failure);
	if (err)
		return err;
	err = fault_reader_call(&reader, "ListBugs", &reader.query, &reply, failure);
	if (err)
		return err;
	bugs = sd_json_variant_by_key(reply, "bugs");
	err = first_faults_read(&reader, bugs, &first, failure);
	if (err)
		return err;

	fputs(head, stdout);
	if (first.count)
		write_ranking(bugs, first.faults, &reader.query);
	else
		print_html("<p>No faults.</p>\n");
	for (size_t i = 0; i < first.count; i++) {
		err = write_bug(&reader, sd_json_variant_by_index(bugs, i), first.faults[i],
				failure);
		if (err)
			return err;
	}
	fault_reader_warn_if_incomplete(&reader);
	return 0;
}
