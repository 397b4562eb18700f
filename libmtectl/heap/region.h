/* SPDX-License-Identifier: MIT */
#ifndef HEAP_REGION_H
#define HEAP_REGION_H

#include "heap/control.h"

bool region_start(void);

/* Each returns zeroed memory that is never given back, or 0. */
uintptr_t region_take_span(size_t size);
uintptr_t region_take_extent(size_t size);
void *region_take_struct(size_t size);
uint16_t *region_take_states(size_t count);

static inline uint32_t *stack_id_of(const uint16_t *state)
{
	return (uint32_t *)((uintptr_t)state * 2 + heap.stack_id_bias);
}

#endif
