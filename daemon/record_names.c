// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "record_names.h"

char *record_exe(const struct fault_record *record)
{
	const struct record_names *names = &record->exe;
	char *path = calloc(1, names->size + 1);

	/* Each name's NUL becomes the slash before it. */
	for (size_t done = 0; path && done < names->size;) {
		size_t length = strlen(names->text + done);
		char *place = path + names->size - done - length;

		memcpy(place, names->text + done, length);
		place[-1] = '/';
		done += length + 1;
	}
	return path;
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
