/* SPDX-License-Identifier: MIT */
/* Tells the kernel module where the small blocks are. */
#ifndef HEAP_SLOT_MAP_H
#define HEAP_SLOT_MAP_H

#include <stdbool.h>
#include <stdint.h>

/* Spans will lie from @low to @high. heap.units must be set. */
bool slot_map_publish(uintptr_t floor, uintptr_t low, uintptr_t high);

#endif
