// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * peak_memory CGROUP PID: watches until its input ends, and prints the most
 * kilobytes that were resident. That is the cgroup's anonymous and shared memory
 * and page tables, each page counted once, and the files that PID has mapped.
 */
#include <fcntl.h>
#include <poll.h>

#include "program.h"

#define INTERVAL_MS 4

static long field(const char *text, const char *name)
{
	const char *found = strstr(text, name);

	return found ? strtol(found + strlen(name), NULL, 10) : 0;
}

static const char *contents(int fd)
{
	static char text[4096];
	ssize_t size = pread(fd, text, sizeof(text) - 1, 0);

	text[size > 0 ? size : 0] = '\0';
	return text;
}

int main(int argc, char **argv)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
	char path[256];
	int stat, status;
	long peak = 0;

	REQUIRE(argc == 3);
	snprintf(path, sizeof(path), "%s/memory.stat", argv[1]);
	stat = open(path, O_RDONLY);
	snprintf(path, sizeof(path), "/proc/%s/status", argv[2]);
	status = open(path, O_RDONLY);
	REQUIRE(stat >= 0 && status >= 0);

	do {
		const char *text = contents(stat);
		long now = field(text, "anon ") + field(text, "\nshmem ") +
			   field(text, "\npagetables ");

		now = now / 1024 + field(contents(status), "RssFile:");
		if (now > peak)
			peak = now;
	} while (!poll(&input, 1, INTERVAL_MS));
	printf("%ld\n", peak);
	return 0;
}
