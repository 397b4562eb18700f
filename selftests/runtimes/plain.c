// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A correct program, for linking against musl and ASan. It prints "ready",
 * and then copies its input to its output by way of the heap.
 */
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
	char *line = NULL;
	size_t size = 0;

	puts("ready");
	fflush(stdout);
	while (getline(&line, &size, stdin) > 0) {
		fputs(line, stdout);
		fflush(stdout);
	}
	free(line);
	return 0;
}
