/* SPDX-License-Identifier: MIT */
/* Where a server called its own allocator from. That is far cheaper to record than a whole stack. */
#ifndef HEAP_CALL_SITE_H
#define HEAP_CALL_SITE_H

#include "abi/object_layout.h"
#include "heap/stack.h"

#define MAX_WRAPPERS 6
/* The smallest page. */
#define FRAME_PAGE 4096

/* Code whose frames are passed over, such as the file that has palloc() and its kin. */
struct code_range {
	uintptr_t start, end;
};

struct caller {
	uintptr_t frame;		   /* the hook's */
	const struct code_range *wrappers; /* or NULL */
};

/* To be used in the hook itself, or in a function that it ends by calling. */
#define CALLER(wrappers) ((struct caller){ THIS_FRAME, wrappers })

/* The first return address outside the wrappers, and the one above it or 0. */
struct call_site {
	uintptr_t sites[2];
};

/* Compares the low halves, which have no pointer authentication bits. */
MTECTL_INLINE bool is_wrapper(const struct code_range *wrappers, uintptr_t address)
{
	return wrappers &&
	       (uint32_t)(address - wrappers->start) < (uint32_t)(wrappers->end - wrappers->start);
}

/* False if that means leaving the hook's page of the stack, where call_site_find() is needed. */
MTECTL_INLINE bool call_site_try(struct caller caller, struct call_site *site)
{
	uintptr_t frame = caller.frame,
		  last = (frame | (FRAME_PAGE - 1)) - sizeof(struct frame_record);
	struct frame_record record = *(const struct frame_record *)frame;

	do {
		site->sites[0] = record.return_address;
		if (unlikely(frame_record_is_last(record, frame, last)))
			return false;
		frame = record.next;
		record = *(const struct frame_record *)frame;
	} while (is_wrapper(caller.wrappers, site->sites[0]));
	site->sites[1] = record.return_address;
	return true;
}

struct call_site call_site_find(struct caller caller);

/* A chain of frame records that the heap walks like a real one: a label, and then a call site. */
struct labelled_stack {
	struct frame_record records[4];
};

/* Returns the frame to give to block_allocate() and its kin. @form is made of enum object_label. */
MTECTL_INLINE uintptr_t stack_label(struct labelled_stack *stack, const struct object_kind *kind,
				    const char *name, unsigned int form, struct call_site site)
{
	struct frame_record *records = stack->records;

	records[0] = (struct frame_record){ (uintptr_t)&records[1], (uintptr_t)kind | form };
	records[1] = (struct frame_record){ (uintptr_t)&records[2], (uintptr_t)name };
	records[2] = (struct frame_record){ (uintptr_t)&records[3], site.sites[0] };
	records[3] = (struct frame_record){ 0, site.sites[1] };
	return (uintptr_t)records;
}

/* The same for a block that is the object, and has the whole stack above the hook's @frame. */
MTECTL_INLINE uintptr_t stack_label_frames(struct labelled_stack *stack,
					   const struct object_kind *kind, uintptr_t frame)
{
	stack_label(stack, kind, NULL, LABEL_PLAIN, (struct call_site){});
	/* A walk only goes up, and the hook's own record may lie below its variables. */
	stack->records[2] = *(const struct frame_record *)frame;
	return (uintptr_t)stack->records;
}

#endif
