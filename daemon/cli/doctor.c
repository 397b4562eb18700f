// SPDX-License-Identifier: GPL-2.0-or-later
/* The verb doctor: a line for each part that protection needs, with the remedy if it fails. */
#include <mtectl/mode.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/host.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/listing.h"

static void print_ok(const char *part, const char *text)
{
	print_line("%-8s %-8s %s", "ok", part, text);
}

static void print_problem(const char *part, const char *text)
{
	print_line("%-8s %-8s %s", "problem", part, text);
}

static bool check_kernel(void)
{
	struct failure problem;

	if (host_check_mte(&problem)) {
		print_problem("cpu", problem.text);
		return false;
	}
	print_ok("cpu", "has memory tagging (MTE)");
	if (host_check_module(&problem)) {
		print_problem("module", problem.text);
		return false;
	}
	print_ok("module", "is loaded");
	return true;
}

/* @host is the daemon's reply to Describe. */
static bool check_probes(sd_json_variant *host)
{
	sd_json_variant *modes = sd_json_variant_by_key(host, "modes");
	struct cell text = cell_printf("a real fault was caught in mode");

	if (json_string(host, "problem")) {
		print_problem("probes", json_string(host, "problem"));
		return false;
	}

	for (size_t i = 0; i < sd_json_variant_elements(modes); i++) {
		strlcat(text.text, i ? ", " : " ", sizeof(text.text));
		strlcat(text.text, sd_json_variant_string(sd_json_variant_by_index(modes, i)),
			sizeof(text.text));
	}
	print_ok("modes", text.text);
	text = cell_printf("faults are recorded; %" PRIi64 " were dropped",
			   json_integer(host, "dropped"));
	print_ok("probes", text.text);
	return true;
}

int verb_doctor(const struct arguments *arguments, struct failure *failure)
{
	__autojson sd_json_variant *host = NULL;
	/* First, because a daemon that the socket starts also loads the module. */
	int err = client_call("Describe", NULL, &host, failure);
	const char *version = json_string(host, "version") ?: "";
	bool is_ready = check_kernel();

	if (err) {
		print_problem("daemon", failure->text);
		is_ready = false;
	} else {
		print_ok("daemon", cell_printf("mtectld %s is running", version).text);
	}
	if (is_ready)
		is_ready = check_probes(host);
	if (mtectl_mode_supported())
		print_ok("library", mtectl_mode_backend_describe(mtectl_mode_backend()));

	if (!is_ready)
		return fail(
			failure, -EOPNOTSUPP,
			"this host cannot protect running processes yet; see the problems above");
	return 0;
}
