// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Preloaded into nginx, httpd, MariaDB or MySQL, it takes the place of the server's main() and puts
 * the server's own pool functions to work. Each line of input is a case and a size. A bug runs in a
 * child, and the answer is that child's pid and status; any other case answers for itself.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <mtectl/granule.h>

#include "probe.h"

#define THREADS 4
#define OBJECTS 40

static const struct allocator *allocator;
static void *kept_pool;
static char *kept[OBJECTS];
static size_t kept_count;

/* Reports name these three. */
static OWN_FRAME char *make_object(void *pool, size_t size)
{
	return memset(allocator->allocate(pool, size), 'x', size);
}

static OWN_FRAME bool reset_pool(void *pool)
{
	allocator->reset(pool);
	return true;
}

static OWN_FRAME bool destroy_pool(void *pool)
{
	allocator->destroy(pool);
	return true;
}

static void commit_bug(const char *bug, size_t size)
{
	void *pool = allocator->create();
	volatile char *object = make_object(pool, size);

	make_object(pool, size);
	if (!strcmp(bug, "past_end")) {
		(void)object[size];
	} else if (!strcmp(bug, "before_start")) {
		(void)object[-1];
	} else if (!strcmp(bug, "off_by_one")) {
		object[size] = 0;
		destroy_pool(pool);
	} else if (!strcmp(bug, "after_reset")) {
		reset_pool(pool);
		(void)object[8];
	} else if (!strcmp(bug, "after_destroy")) {
		destroy_pool(pool);
		(void)object[8];
	} else {
		(void)*(volatile char *)allocator->bad_pointer(pool, bug, size);
	}
}

static void run_bug(const char *bug, size_t size)
{
	pid_t child = fork();
	int status;

	CHECK(child >= 0);
	if (!child) {
		commit_bug(bug, size);
		_exit(0);
	}
	CHECK(waitpid(child, &status, 0) == child);
	printf("%d %d\n", child, WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}

static bool is_filled(const char *object, size_t size)
{
	return object[0] == 'x' && !memcmp(object, object + 1, size - 1);
}

/* Pools come and go in several threads, and so get one another's addresses. */
static void *churn(void *rounds)
{
	for (size_t round = 0; round < (size_t)rounds; round++) {
		void *pool = allocator->create();
		char *objects[OBJECTS];

		for (size_t life = 0; life < 2; life++) {
			for (size_t i = 0; i < OBJECTS; i++)
				objects[i] = make_object(pool, 1 + i * i * i / 8);
			for (size_t i = 0; i < OBJECTS; i++)
				CHECK(is_filled(objects[i], 1 + i * i * i / 8));
			if (!life)
				reset_pool(pool);
		}
		destroy_pool(pool);
	}
	return NULL;
}

static void run_correct(size_t rounds)
{
	pthread_t threads[THREADS];

	allocator->use_correctly();
	for (size_t i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&threads[i], NULL, churn, (void *)rounds));
	for (size_t i = 0; i < THREADS; i++)
		CHECK(!pthread_join(threads[i], NULL));
	puts("correct");
}

/* Adds two objects to one lasting pool. Objects that are carved from one block share its tag. */
static void keep(size_t size)
{
	char **pair = &kept[kept_count];

	CHECK(kept_count < OBJECTS);
	if (!kept_pool)
		kept_pool = allocator->create();
	pair[0] = make_object(kept_pool, size);
	pair[1] = make_object(kept_pool, size);
	kept_count += 2;
	puts(mtectl_tag_of((uintptr_t)pair[0]) == mtectl_tag_of((uintptr_t)pair[1]) ? "carved" :
										      "tagged");
}

static void end_kept(size_t size, bool (*end)(void *pool))
{
	while (kept_count)
		CHECK(is_filled(kept[--kept_count], size));
	end(kept_pool);
	if (end == destroy_pool)
		kept_pool = NULL;
	puts("intact");
}

static __attribute__((__constructor__)) void serve(void)
{
	char line[80];

	allocator = find_allocator();
	/* It is a program on the way to the server. */
	if (!allocator)
		return;
	setlinebuf(stdout);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		char *rest = line;
		const char *name = strsep(&rest, " ");
		size_t size = rest ? strtoul(rest, NULL, 10) : 0;

		if (!strcmp(name, "correct"))
			run_correct(size);
		else if (!strcmp(name, "keep"))
			keep(size);
		else if (!strcmp(name, "reset"))
			end_kept(size, reset_pool);
		else if (!strcmp(name, "destroy"))
			end_kept(size, destroy_pool);
		else
			run_bug(name, size);
	}
	_exit(0);
}
