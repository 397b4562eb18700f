// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes a temporary file, and renames it into place. */
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/replace_file.h"

static bool holds(const char *path, const char *text)
{
	__cleanup(fclosep) FILE *file = fopen(path, "re");
	__autofree char *present = NULL;
	size_t room;

	return file && getdelim(&present, &room, '\0', file) >= 0 && !strcmp(present, text);
}

int replace_file(const char *path, const char *text, struct failure *failure)
{
	__cleanup(fclosep) FILE *file = NULL;
	char temporary[PATH_MAX];
	int err;

	if (holds(path, text))
		return 0;
	snprintf(temporary, sizeof(temporary), "%s.new", path);
	file = fopen(temporary, "we");
	if (file && fputs(text, file) >= 0 && !fflush(file) && !fsync(fileno(file)) &&
	    !rename(temporary, path))
		return 1;
	err = fail(failure, -errno, "cannot write %s: %m; check its file system", path);
	unlink(temporary);
	return err;
}
