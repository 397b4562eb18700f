/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parsed command line, and the function behind each verb. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <stdint.h>

#include "api/setting.h"
#include "base/failure.h"

/* A verb that returns -EUSAGE makes the command exit with status 2. */
#define EUSAGE EBADRQC

struct arguments {
	struct setting setting;
	int64_t pid, since, until;
	const char *unit, *db, *why;
	bool json, legend;
	char **operands;
};

int verb_enable(const struct arguments *arguments, struct failure *failure);
int verb_disable(const struct arguments *arguments, struct failure *failure);
int verb_run(const struct arguments *arguments, struct failure *failure);
int verb_status(const struct arguments *arguments, struct failure *failure);
int verb_faults(const struct arguments *arguments, struct failure *failure);
int verb_bugs(const struct arguments *arguments, struct failure *failure);
int verb_show(const struct arguments *arguments, struct failure *failure);
int verb_watch(const struct arguments *arguments, struct failure *failure);
int verb_export(const struct arguments *arguments, struct failure *failure);
int verb_import(const struct arguments *arguments, struct failure *failure);
int verb_report(const struct arguments *arguments, struct failure *failure);
int verb_reload(const struct arguments *arguments, struct failure *failure);
int verb_check_config(const struct arguments *arguments, struct failure *failure);
int verb_doctor(const struct arguments *arguments, struct failure *failure);

/* Whether all of @text is a number from 1 to @max. */
bool parse_positive(const char *text, int64_t max, int64_t *number);

#endif
