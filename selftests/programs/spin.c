// SPDX-License-Identifier: GPL-2.0-or-later
/* spin live|freed: the nanoseconds that a hot loop over a block takes. */
#include <string.h>

#include "program.h"

static int64_t time_loop(const char *block)
{
	int64_t began = clock_ns(CLOCK_MONOTONIC);

	for (long i = 0; i < 1000000000; i++)
		touch(block);
	return clock_ns(CLOCK_MONOTONIC) - began;
}

int main(int argc, char **argv)
{
	char *block = launder(malloc(32));

	REQUIRE(argc == 2);
	if (!strcmp(argv[1], "freed"))
		free(launder(block));
	printf("%lld\n", (long long)time_loop(block));
	return 0;
}
