/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where faults are read from: the daemon, or with --db a file. */
#ifndef CLI_FAULT_READER_H
#define CLI_FAULT_READER_H

#include "cli/cli.h"
#include "store/store_query.h"

struct fault_reader {
	struct store *store;	  /* NULL for the daemon */
	struct query query;	  /* from the arguments */
	bool skip_wait;		  /* do not wait for faults that are still being examined */
	int64_t pending, dropped; /* from the daemon's latest reply */
};

int fault_reader_open(const struct arguments *arguments, struct fault_reader *reader,
		      struct failure *failure);
void fault_reader_close(struct fault_reader *reader);
/* Calls ListFaults, ListBugs or DescribeBug. The caller frees @reply. */
int fault_reader_call(struct fault_reader *reader, const char *method, const struct query *query,
		      sd_json_variant **reply, struct failure *failure);
/* Gives the next page of faults, which is empty at the end. */
int fault_reader_next_page(struct fault_reader *reader, sd_json_variant **page,
			   struct failure *failure);
/* Gives the one fault that @query names, resymbolised, or NULL. */
int fault_reader_get(struct fault_reader *reader, const struct query *query,
		     sd_json_variant **fault, struct failure *failure);
/* Says on standard error what is missing from the results. */
void fault_reader_warn_if_incomplete(const struct fault_reader *reader);

#endif
