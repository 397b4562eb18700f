/* SPDX-License-Identifier: MIT */
/* The list of adapters. Each is NAME_adapter, in the file of its library or server. */
#ifndef ADAPTERS_TABLE_H
#define ADAPTERS_TABLE_H

#include "inspect/adapter.h"

#define ADAPTERS(X)         \
	X(apr)              \
	X(boost_lockfree)   \
	X(bundled_jemalloc) \
	X(cpython)          \
	X(cxx_runtime)      \
	X(glibc)            \
	X(glibc_linker)     \
	X(go)               \
	X(jemalloc)         \
	X(jvm)              \
	X(luajit)           \
	X(mariadb)          \
	X(memcached)        \
	X(mysql)            \
	X(nginx)            \
	X(pcre2)            \
	X(postgresql)       \
	X(sanitizers)       \
	X(pymalloc)         \
	X(spidermonkey)     \
	X(sqlite)           \
	X(tcmalloc)

/* The last name only ends the list, and is not defined. */
#define ADAPTER_NAME(name) name##_adapter,
extern const struct adapter ADAPTERS(ADAPTER_NAME) end_of_adapters;

#endif
