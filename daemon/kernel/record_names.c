// SPDX-License-Identifier: GPL-2.0-or-later
/* A record holds paths as lists of components. This joins them again. */
#include <string.h>

#include "base/cleanup.h"
#include "kernel/record_names.h"

static char *join(const char *names, size_t size)
{
	char *path = calloc(1, size + 1);

	/* Each name's NUL becomes the slash before it. */
	for (size_t done = 0; path && done < size;) {
		size_t length = strlen(names + done);
		char *place = path + size - done - length;

		memcpy(place, names + done, length);
		place[-1] = '/';
		done += length + 1;
	}
	return path;
}

char *record_exe(const struct fault_record *record)
{
	return join(record->exe.text, record->exe.size);
}

char *record_cgroup(const struct fault_record *record)
{
	const struct record_names *names = &record->cgroup;
	char *path = calloc(1, names->size + 2);

	if (!path)
		return NULL;
	path[0] = '/';
	for (size_t i = 1; i < names->size; i++)
		path[i] = names->text[i - 1] ? names->text[i - 1] : '/';
	return path;
}

static int compare_starts(const void *a, const void *b)
{
	return ((const struct mapping *)a)->start < ((const struct mapping *)b)->start ? -1 : 1;
}

void record_target(const struct fault_record *record, struct target *target)
{
	struct mapping *items = calloc(RECORD_MAPPINGS, sizeof(*items));
	size_t count = record->mapping_count;

	target->maps.items = items;
	target->objects = calloc(RECORD_MAPPINGS, sizeof(*target->objects));
	if (!items || !target->objects)
		return;
	for (size_t i = 0; i < count; i++) {
		const struct record_mapping *from = &record->mappings[i];

		items[i] = (struct mapping){
			.start = from->start,
			.end = from->end,
			.offset = from->page_offset * sysconf(_SC_PAGESIZE),
			.inode = from->inode,
			.name = join(record->paths.text + from->names_start,
				     from->names_end - from->names_start),
		};
		target->objects[i] = (struct object){ &items[i], -1 };
	}
	qsort(items, count, sizeof(*items), compare_starts);
	target->maps.count = target->object_count = count;
}

/* As for sd_pid_get_unit(): the first cgroup below the slices. */
const char *record_unit(const struct fault_record *record)
{
	const struct record_names *names = &record->cgroup;

	for (const char *name = names->text; name < names->text + names->size;
	     name += strlen(name) + 1) {
		const char *type = strrchr(name, '.');

		if (!type)
			break;
		/* systemd puts an underscore before names that could clash with the kernel's. */
		if (strcmp(type, ".slice") != 0)
			return name + (*name == '_');
	}
	return NULL;
}
