/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One face for the pool allocators of several servers. */
#ifndef PROBE_H
#define PROBE_H

#include <stdio.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((__noinline__))

#define CHECK(condition)                                               \
	do {                                                           \
		if (!(condition)) {                                    \
			printf("line %d: %s\n", __LINE__, #condition); \
			_exit(1);                                      \
		}                                                      \
	} while (0)

struct allocator {
	void *(*create)(void);
	void *(*allocate)(void *pool, size_t size);
	void (*reset)(void *pool);
	void (*destroy)(void *pool);
	/* Sets up a bug that only this allocator can have, and returns the address to read. */
	char *(*bad_pointer)(void *pool, const char *bug, size_t size);
	/* Does what a correct program may do with this allocator, and checks the results. */
	void (*use_correctly)(void);
};

/* That of this program, or NULL. */
const struct allocator *find_allocator(void);

#endif
