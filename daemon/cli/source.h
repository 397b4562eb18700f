/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where faults are read from: the daemon, or with --db a file. */
#ifndef CLI_SOURCE_H
#define CLI_SOURCE_H

#include "cli/cli.h"
#include "store/store_query.h"

struct source {
	struct store *store; /* NULL for the daemon */
	struct query query;  /* from the arguments */
	bool settled;
	int64_t pending, dropped;
};

int source_open(const struct arguments *arguments, struct source *source, struct failure *failure);
void source_close(struct source *source);
/* As store_answer(). */
int source_ask(struct source *source, const char *method, const struct query *query,
	       sd_json_variant **reply, struct failure *failure);
/* Gives the next page of faults, which is empty at the end. */
int source_next_page(struct source *source, sd_json_variant **page, struct failure *failure);
/* Gives the one fault that @query names, improved by this machine's debug files, or NULL. */
int source_get_fault(struct source *source, const struct query *query, sd_json_variant **fault,
		     struct failure *failure);
/* Says on standard error what is missing from the results. */
void source_note_gaps(const struct source *source);

#endif
