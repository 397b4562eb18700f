/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tests of pool-tests. They need only libc, so that they also run on the build machine. */
#ifndef SELFTESTS_POOL_TEST_H
#define SELFTESTS_POOL_TEST_H

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include <mtectl/pool.h>
#include <mtectl/tag.h>

#include "program.h"

struct test {
	const char *name;
	void (*run)(void);
};

/* Each ends with an empty entry. */
extern const struct test frame_tests[], file_tests[], view_tests[], helper_tests[];
extern const struct test cache_tests[], device_tests[], fanotify_tests[], huge_tests[];

/* The MTECTL_HAS_* bits that the caller says this machine must give. */
extern unsigned int expected;

#define TAGGED (expected & MTECTL_HAS_TAGS)
/* The same tests hold without tags, where such an access goes through. */
#define REQUIRE_CAUGHT(pointer) REQUIRE(faults(pointer) == !!TAGGED)

bool faults(const void *pointer);
struct mtectl_pool *new_pool(size_t frame_size, size_t frame_count, uint64_t flags);
char *claim(struct mtectl_pool *pool, size_t frame);
size_t resident_size(const void *start, size_t size);
void require_success_of(pid_t child);

/* The pattern's bytes depend on their offset, and are never 0. */
void write_pattern(int fd, size_t offset, size_t size);
bool has_pattern(const void *data, size_t offset, size_t size);
/* Creates "data" in the working directory. */
int pattern_file(size_t size);
void drop_from_cache(int fd);
bool is_all(const void *data, int byte, size_t size);

#endif
