// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * stall MEGABYTES: allocates at real-time priority, sleeping in between. For each
 * line of input it says the longest that one round took, in nanoseconds. So it
 * sees any hold and any wait for a lock, but not other processes' use of the CPU.
 */
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#include "program.h"

#define NAP_NS 100000

int main(int argc, char **argv)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	int64_t longest = 0, last;

	REQUIRE(argc == 2);
	for (long i = strtol(argv[1], NULL, 10) * 1024; i > 0; i--)
		*launder(malloc(1000)) = 1;
	REQUIRE(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	say("ready");

	for (last = clock_ns(CLOCK_MONOTONIC);;) {
		int waiting = ppoll(&input, 1, &(struct timespec){ .tv_nsec = NAP_NS }, NULL);
		char *block = launder(malloc(100));
		int64_t now;

		munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
		free(block);
		now = clock_ns(CLOCK_MONOTONIC);
		if (now - last - NAP_NS > longest)
			longest = now - last - NAP_NS;
		if (waiting && !await_line())
			return 0;
		if (waiting) {
			printf("%lld\n", (long long)longest);
			fflush(stdout);
			longest = 0;
		}
		last = clock_ns(CLOCK_MONOTONIC);
	}
}
