/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BASE_REPLACE_FILE_H
#define BASE_REPLACE_FILE_H

#include "base/failure.h"

/* All at once, and durably. Returns 1 if that changed the file, 0 if not, or a negative errno. */
int replace_file(const char *path, const char *text, struct failure *failure);

#endif
