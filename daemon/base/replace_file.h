/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Replacing a small file, so that a crash leaves either the old or the new one. */
#ifndef BASE_REPLACE_FILE_H
#define BASE_REPLACE_FILE_H

#include "base/failure.h"

/* Returns 1 if that changed the file, 0 if not, or a negative errno. */
int replace_file(const char *path, const char *text, struct failure *failure);

#endif
