/* SPDX-License-Identifier: MIT */
#ifndef HEAP_OBJECTS_H
#define HEAP_OBJECTS_H

#include <stdbool.h>

/*
 * Looks at the objects that were loaded since the last call, and does not
 * allocate. Returns the number of a component that tags would break, or else 0,
 * having patched in the optional hooks.
 */
unsigned int objects_examine(bool force);

#endif
