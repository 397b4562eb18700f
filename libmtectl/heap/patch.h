/* SPDX-License-Identifier: MIT */
#ifndef HEAP_PATCH_H
#define HEAP_PATCH_H

#include "optional.h"

/* For an object that no other thread is running yet. Hooks that are in use stay as they are. */
void patch_in(const struct optional_functions *functions);

#endif
