/* SPDX-License-Identifier: MIT */
#ifndef PRELOAD_PATCH_H
#define PRELOAD_PATCH_H

#include "inspect/optional.h"

/* For an object that no other thread is running yet. It fails if another has its hooks. */
bool patch_in(const struct optional_functions *functions);

#endif
