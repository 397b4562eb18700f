/* SPDX-License-Identifier: MIT */
#ifndef PRELOAD_OBJECTS_H
#define PRELOAD_OBJECTS_H

#include <stdint.h>

/* Calls examine_object() for those that were loaded since the last call, until one objects. */
unsigned int objects_examine(uint32_t options);
/* Something unique to the object that has @address, or NULL. dladdr() is far slower. */
const void *object_of(const void *address);

#endif
