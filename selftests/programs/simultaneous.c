// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * simultaneous COUNT SIZE: COUNT children each read a freed block of SIZE bytes, all at one moment.
 * Prints how many were killed, and how many milliseconds it took until all had ended.
 */
#include <sys/wait.h>

#include "program.h"

static FRAME char *freed_block(size_t size)
{
	char *block = malloc(size);

	free(launder(block));
	return block;
}

/* Each pipe signals by being closed: @ready by all children, and then @start by the parent. */
static FRAME void use_with_the_others(size_t size, const int *ready, const int *start)
{
	char *stale = freed_block(size), byte;

	close(start[1]);
	close(ready[1]);
	REQUIRE(read(start[0], &byte, 1) == 0);
	touch(stale + 40);
}

int main(int argc, char **argv)
{
	int ready[2], start[2], status, killed = 0;
	int64_t began;
	char byte;

	REQUIRE(argc == 3 && !pipe(ready) && !pipe(start));
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		pid_t child = fork();

		REQUIRE(child >= 0);
		if (!child) {
			use_with_the_others(strtoul(argv[2], NULL, 10), ready, start);
			_exit(EXIT_SUCCESS);
		}
	}
	close(ready[1]);
	REQUIRE(read(ready[0], &byte, 1) == 0);

	began = clock_ns(CLOCK_MONOTONIC);
	close(start[1]);
	while (wait(&status) > 0)
		killed += WIFSIGNALED(status);
	printf("{\"killed\": %d, \"ms\": %ld}\n", killed,
	       (long)(clock_ns(CLOCK_MONOTONIC) - began) / 1000000);
	return EXIT_SUCCESS;
}
