/* SPDX-License-Identifier: MIT */
/* Records the stacks that load and evict frames, for reports. */
#ifndef POOL_NOTE_H
#define POOL_NOTE_H

#include "abi/pool_layout.h"

/* Returns the id of the stack from the frame record at @frame, or 0 if the pool keeps none. */
uint32_t note_stack(const struct mtectl_pool *pool, const void *frame);

/* For use in an exported function: the id of its caller's stack. */
#define NOTE_CALLER(pool) note_stack(pool, __builtin_frame_address(0))

#endif
