/* SPDX-License-Identifier: MIT */
#ifndef HEAP_PATCH_H
#define HEAP_PATCH_H

#include "optional.h"

/* For an object that no other thread is running yet. It fails if another has its hooks. */
bool patch_in(const struct optional_functions *functions);

#endif
