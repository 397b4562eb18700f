/* SPDX-License-Identifier: MIT */
/* What both heaps do about the objects that a process loads. Nothing here allocates. */
#ifndef PRELOAD_EXAMINE_H
#define PRELOAD_EXAMINE_H

#include "heap/control.h"

#define SAYS_UNTAGGED "mtectl: running untagged: "
#define SAYS_OVERRIDE "; --force overrides this\n"

/*
 * @path is empty for the program itself. Returns the number of a component that
 * tags would break under @options, or else 0, having patched in the optional hooks.
 */
unsigned int examine_object(const char *path, uintptr_t bias, uint32_t options);
/* For when it is too late to refuse: the heap turns itself off for good, and says why. */
void examine_stand_down(unsigned int component);

#endif
