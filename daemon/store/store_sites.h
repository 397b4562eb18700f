/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How many of each site's repeats are stored. It changes in the transaction that stores them. */
#ifndef STORE_STORE_SITES_H
#define STORE_STORE_SITES_H

#include "store/store.h"

struct stored_site {
	int64_t counted;
	uid_t owner;
	sd_json_variant *report; /* of its latest record; the caller frees it */
};

/* -ENOENT if the site has no report. */
int store_site_get(struct store *store, uint64_t site, struct stored_site *stored,
		   struct failure *failure);
/* Counts @repeats more, and takes @line as the site's report. */
int store_site_update(struct store *store, uint64_t site, uint64_t epoch, int64_t repeats,
		      uid_t owner, const char *line, struct failure *failure);
/* Copies as many as can be read, inside a transaction of @to. */
int store_sites_copy(struct store *to, struct store *from, struct failure *failure);
/* If these fail, a row stays until the next boot. */
void store_site_forget(struct store *store, uint64_t site);
void store_sites_forget_others(struct store *store, uint64_t epoch);

#endif
