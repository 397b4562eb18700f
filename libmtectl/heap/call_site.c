// SPDX-License-Identifier: MIT
/* The walk to a call site when it crosses a page of the stack, or the chain of frames ends. */
#include "heap/call_site.h"
#include "heap/thread.h"

struct call_site call_site_find(struct caller caller)
{
	uintptr_t frame = caller.frame, high;
	struct call_site site;

	if (call_site_try(caller, &site))
		return site;

	high = stack_readable_end(thread_cache(), frame);
	for (unsigned int depth = 0;; depth++) {
		struct frame_record record = *(const struct frame_record *)frame;

		site = (struct call_site){ { record.return_address } };
		if (frame_record_is_last(record, frame, high))
			return site;
		frame = record.next;
		if (depth == MAX_WRAPPERS || !is_wrapper(caller.wrappers, record.return_address))
			break;
	}
	site.sites[1] = ((const struct frame_record *)frame)->return_address;
	return site;
}
