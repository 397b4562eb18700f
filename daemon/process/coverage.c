// SPDX-License-Identifier: GPL-2.0-or-later
/* Sums up /proc/PID/smaps. */
#include <string.h>

#include "base/cleanup.h"
#include "process/coverage.h"

/* How the kernel names shared memory that is no file. */
static const char *const shared_names[] = {
	" /dev/zero", " /SYSV", " /dev/shm/", " /memfd:", " /anon_hugepage", " [anon_shmem:",
};

struct usage {
	uint64_t start, resident, private;
	bool shared;
};

static uint64_t field(const char *line, const char *name)
{
	return *line != *name || strncmp(line, name, strlen(name)) != 0 ?
		       0 :
		       strtoull(line + strlen(name), NULL, 10) * 1024;
}

static struct usage begin_mapping(const char *line, uint64_t start)
{
	struct usage usage = { .start = start };

	for (size_t i = 0; i < ARRAY_SIZE(shared_names); i++)
		usage.shared |= !!strstr(line, shared_names[i]);
	return usage;
}

static bool is_last_of_mapping(const char *line)
{
	return !strncmp(line, "VmFlags:", strlen("VmFlags:"));
}

static bool can_have_tags(const char *flags)
{
	return strstr(flags, " mt ");
}

static void end_mapping(struct coverage *coverage, struct usage usage, const char *flags,
			struct heap_shape heap)
{
	bool shared = usage.shared && strstr(flags, " sh ");
	uint64_t bytes = usage.private + (shared ? usage.resident : 0);
	bool large = usage.start >= heap.large_start && usage.start < heap.large_end;

	if (can_have_tags(flags) && !large) {
		coverage->tagged += bytes;
		return;
	}
	coverage->uncovered += bytes;
	coverage->large += large ? bytes : 0;
	coverage->shared += shared ? bytes : 0;
}

struct coverage coverage_measure(FILE *smaps, struct heap_shape heap, const struct adapter *server)
{
	struct coverage coverage = {};
	__autofree char *line = NULL;
	struct usage usage = {};
	size_t capacity;

	while (getline(&line, &capacity, smaps) > 0) {
		/* Only a mapping's first line starts with an address. */
		if (*line < 'A' || *line > 'Z') {
			usage = begin_mapping(line, strtoull(line, NULL, 16));
		} else if (is_last_of_mapping(line)) {
			end_mapping(&coverage, usage, line, heap);
		} else {
			usage.resident += field(line, "Rss:");
			usage.private += field(line, "Anonymous:") + field(line, "Swap:") +
					 field(line, "Private_Hugetlb:") +
					 field(line, "Shared_Hugetlb:");
		}
	}
	if (server && server->own_memory_is_in_small_blocks) {
		uint64_t carved = heap.carvable_bytes < coverage.tagged ? heap.carvable_bytes :
									  coverage.tagged;

		coverage.tagged -= carved;
		coverage.uncovered += carved;
	}
	return coverage;
}

bool coverage_has_tags(FILE *smaps)
{
	__autofree char *line = NULL;
	size_t capacity;

	while (getline(&line, &capacity, smaps) > 0)
		if (is_last_of_mapping(line) && can_have_tags(line))
			return true;
	return false;
}
