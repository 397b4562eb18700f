mtectl_sqlite(3)

; SPDX-License-Identifier: MIT

# NAME

mtectl_sqlite - a page cache for SQLite on tagged pools

# SYNOPSIS

```
#include <mtectl/sqlite.h>

int mtectl_sqlite_install(void);
const sqlite3_pcache_methods2 *mtectl_sqlite_methods(void);
```

Build with *pkg-config --cflags --libs mtectl sqlite3*.

# DESCRIPTION

*mtectl_sqlite_install*() makes SQLite keep its pages in tagged frames, so that a
pointer to an evicted page or past the end of a page faults. Call it before any
other use of SQLite, and before starting threads. It is inline, and works with a
shared or a built-in SQLite; libmtectl does not link to one.

*mtectl_sqlite_methods*() returns what it passes to *sqlite3_config*().

The cache obeys *PRAGMA cache_size* and *sqlite3_db_release_memory*(). SQLite's
heap limits and memory statistics do not count it. Pages that SQLite reads
through *PRAGMA mmap_size* bypass it. All connections with one page size draw on
the same pools, under a lock that is taken only when a cache grows or shrinks.

SQLite does not tell a cache which file it serves, so reports give the page's
offset but not the file's path.

SQLite may read a few bytes past a page of a corrupt database before it notices
the damage. With tags, that read faults.

# RETURN VALUE

*SQLITE_OK*, or *SQLITE_MISUSE* if SQLite is initialised already.

# SEE ALSO

*mtectl_pool*(3)
