// SPDX-License-Identifier: GPL-2.0-or-later
#include <mtectl/mode.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/host.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/listing.h"

/* Returns the number of problems. */
static int report(const char *part, int err, const char *good, const struct failure *bad)
{
	print_line("%-8s %-8s %s", err ? "problem" : "ok", part, err ? bad->text : good);
	return !!err;
}

static int check_probes(sd_json_variant *host)
{
	sd_json_variant *modes = sd_json_variant_by_key(host, "modes");
	struct cell list = cell_printf("a real fault was caught in mode");
	struct failure problem;

	if (json_string(host, "problem"))
		return report("probes", fail(&problem, -ENODEV, "%s", json_string(host, "problem")),
			      NULL, &problem);

	for (size_t i = 0; i < sd_json_variant_elements(modes); i++) {
		strlcat(list.text, i ? ", " : " ", sizeof(list.text));
		strlcat(list.text, sd_json_variant_string(sd_json_variant_by_index(modes, i)),
			sizeof(list.text));
	}
	report("modes", 0, list.text, NULL);
	return report("probes", 0,
		      cell_printf("faults are recorded; %" PRIi64 " were dropped",
				  json_integer(host, "dropped"))
			      .text,
		      NULL);
}

int verb_doctor(const struct arguments *arguments, struct failure *failure)
{
	__autojson sd_json_variant *host = NULL;
	struct failure problem;
	int problems, err;

	/* First, because a daemon that the socket starts also loads the module. */
	err = client_call("Describe", NULL, &host, failure);
	problems = report("cpu", host_check_mte(&problem), "has memory tagging (MTE)", &problem);
	if (!problems)
		problems = report("module", host_check_module(&problem), "is loaded", &problem);
	problems += report(
		"daemon", err,
		cell_printf("mtectld %s is running", json_string(host, "version") ?: "").text,
		failure);
	if (!problems)
		problems = check_probes(host);
	if (mtectl_mode_supported())
		report("library", 0, mtectl_mode_backend_describe(mtectl_mode_backend()), NULL);

	if (problems)
		return fail(
			failure, -EOPNOTSUPP,
			"this host cannot protect running processes yet; see the problems above");
	return 0;
}
