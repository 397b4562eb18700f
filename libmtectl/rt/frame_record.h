/* SPDX-License-Identifier: MIT */
/* The chain of AArch64 frame records, which the heap and the pools follow for their stacks. */
#ifndef RT_FRAME_RECORD_H
#define RT_FRAME_RECORD_H

#include <stdbool.h>
#include <stdint.h>

struct frame_record {
	uintptr_t next;
	uintptr_t return_address;
};

/*
 * Code without frame pointers may leave anything in @next. So a walk goes on from the record
 * at @at only upwards, and only below @high, where a whole record can still be read.
 */
static inline bool frame_record_is_last(struct frame_record record, uintptr_t at, uintptr_t high)
{
	return (record.next <= at) | (record.next >= high);
}

#endif
