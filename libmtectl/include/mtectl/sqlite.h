/* SPDX-License-Identifier: MIT */
/* A page cache for SQLite on tagged pools; see mtectl_sqlite(3). */
#ifndef MTECTL_API_SQLITE_H
#define MTECTL_API_SQLITE_H

#include <sqlite3.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The result is static. */
__attribute__((__visibility__("default"))) const sqlite3_pcache_methods2 *
mtectl_sqlite_methods(void);

/*
 * Call before any other use of SQLite. Returns SQLITE_OK, or SQLITE_MISUSE if
 * that is too late. It is inline so that it reaches the program's own SQLite.
 */
static inline int mtectl_sqlite_install(void)
{
	return sqlite3_config(SQLITE_CONFIG_PCACHE2, mtectl_sqlite_methods());
}

#ifdef __cplusplus
}
#endif

#endif
