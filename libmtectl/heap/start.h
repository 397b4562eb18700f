/* SPDX-License-Identifier: MIT */
/* The heap starts lazily, because the attached one has no constructor. */
#ifndef HEAP_START_H
#define HEAP_START_H

#include <stdbool.h>

/* Cheap once the heap has started. False if it cannot start, for now or for good. */
bool heap_start(void);

/* Each library's own: fills in the header, or returns false if the heap cannot start now. */
bool heap_configure(void);

#endif
