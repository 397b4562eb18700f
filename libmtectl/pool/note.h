/* SPDX-License-Identifier: MIT */
#ifndef POOL_NOTE_H
#define POOL_NOTE_H

#include "abi/pool_layout.h"

uint32_t note_stack(const struct mtectl_pool *pool, const void *frame);

/* For use in an exported function: the id of its caller's stack, or 0 if none is kept. */
#define NOTE_CALLER(pool) note_stack(pool, __builtin_frame_address(0))

#endif
