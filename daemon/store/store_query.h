/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading a store: the same for the daemon's clients and for "mtectl --db". */
#ifndef STORE_STORE_QUERY_H
#define STORE_STORE_QUERY_H

#include "store/store.h"

#define MAX_LISTED_BUGS 10000
#define TIMELINE_STEPS 60

/* Zero or NULL matches everything. */
struct query {
	int64_t id, after, since, until, pid;
	const char *unit, *bug;
	bool first; /* only the earliest fault */
	uid_t viewer;
};

/* Parses the parameters of the varlink methods into a struct query. */
extern const sd_json_dispatch_field query_fields[];

/* Gives the reply to ListFaults, ListBugs or DescribeBug; see interface.c. */
int store_answer(struct store *store, const char *method, const struct query *query,
		 sd_json_variant **reply, struct failure *failure);
/* Gives "series" and "newest": bounded lists of totals, for metrics. */
int store_totals(struct store *store, sd_json_variant **totals, struct failure *failure);

#endif
