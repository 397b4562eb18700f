// SPDX-License-Identifier: GPL-2.0-or-later
/* count_tags PID...: how many granules have a tag other than 0, as the kernel reads them. */
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "program.h"

/* Reading stops at a page that is absent or was never tagged. */
static size_t count_range(pid_t pid, uintptr_t start, uintptr_t end)
{
	uint8_t tags[4096 / MTECTL_GRANULE];
	size_t count = 0;

	for (; start < end; start += sizeof(tags) * MTECTL_GRANULE) {
		struct iovec vector = { tags, sizeof(tags) };

		if (!ptrace(PTRACE_PEEKMTETAGS, pid, start, &vector))
			for (size_t i = 0; i < vector.iov_len; i++)
				count += tags[i] != 0;
	}
	return count;
}

/* It is only a proof, so it need not go on for long. */
static size_t count_process(pid_t pid, size_t enough)
{
	uintptr_t start = 0, end = 0;
	char line[4096], *rest;
	size_t count = 0;
	FILE *smaps;

	if (ptrace(PTRACE_SEIZE, pid, 0, 0) || ptrace(PTRACE_INTERRUPT, pid, 0, 0)) {
		REQUIRE(errno == ESRCH || errno == EPERM);
		return 0;
	}
	REQUIRE(waitpid(pid, NULL, __WALL) == pid);
	snprintf(line, sizeof(line), "/proc/%d/smaps", pid);
	smaps = fopen(line, "r");
	while (smaps && count < enough && fgets(line, sizeof(line), smaps)) {
		uintptr_t address = strtoul(line, &rest, 16);

		if (*rest == '-') {
			start = address;
			end = strtoul(rest + 1, NULL, 16);
		} else if (!strncmp(line, "VmFlags:", 8) && strstr(line, " mt ") &&
			   strstr(line, " rd ")) {
			count += count_range(pid, start,
					     end - start > 4 << 20 ? start + (4 << 20) : end);
		}
	}
	if (smaps)
		fclose(smaps);
	ptrace(PTRACE_DETACH, pid, 0, 0);
	return count;
}

int main(int argc, char **argv)
{
	const size_t enough = 100000;
	size_t count = 0;

	for (int i = 1; i < argc && count < enough; i++)
		count += count_process((pid_t)strtol(argv[i], NULL, 10), enough - count);
	printf("%zu\n", count);
	return 0;
}
