/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For the programs that scenarios drive; see start() in scenarios/lib.sh. */
#ifndef SELFTESTS_PROGRAM_H
#define SELFTESTS_PROGRAM_H

#include <mtectl/granule.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
/* Keeps a frame and a name, for the reports. */
#define FRAME __attribute__((__noinline__, __noclone__))

#define REQUIRE(condition)                                                                \
	do {                                                                              \
		if (!(condition)) {                                                       \
			fprintf(stderr, "%s:%d: not true: %s (%m)\n", __FILE__, __LINE__, \
				#condition);                                              \
			_exit(99);                                                        \
		}                                                                         \
	} while (0)

/* The compiler must not know where a pointer came from, or it would reason the bug away. */
static inline char *launder(const void *pointer)
{
	__asm__ volatile("" : "+r"(pointer) : : "memory");
	return (char *)pointer;
}

static inline void touch(const void *pointer)
{
	(void)*(volatile char *)launder(pointer);
}

static inline unsigned int tag_of(const void *pointer)
{
	return mtectl_tag_of((uintptr_t)pointer);
}

static inline uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return *state >> 33;
}

static inline int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* A figure from /proc/self/status, such as "VmRSS". */
static inline long status_kilobytes(const char *field)
{
	FILE *status = fopen("/proc/self/status", "r");
	char text[4096] = {};

	REQUIRE(status && fread(text, 1, sizeof(text) - 1, status) && !fclose(status));
	return strtol(strstr(text, field) + strlen(field) + 1, NULL, 10);
}

static inline void say(const char *line)
{
	puts(line);
	fflush(stdout);
}

/* False at the end of the input. */
static inline bool await_line(void)
{
	char byte;
	ssize_t got;

	while ((got = read(STDIN_FILENO, &byte, 1)) == 1 && byte != '\n')
		continue;
	REQUIRE(got >= 0);
	return got;
}

#endif
