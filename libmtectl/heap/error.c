// SPDX-License-Identifier: MIT
/*
 * The heap reports an error by making a tag fault on purpose. That reaches the
 * daemon from any sandbox, and the program sees the same SIGSEGV as for any bug.
 */
#include "heap/error.h"

static unsigned int errors_seen;

void heap_error(enum heap_error_kind kind, uintptr_t pointer)
{
	uint32_t options = heap_options();
	volatile struct heap_error *error;

	if (!(options & HEAP_CHECKS))
		return;
	if (!(options & HEAP_AUDIT))
		os_print_line("mtectl: ",
			      kind == HEAP_BAD_FREE ? "free of a pointer that is not a live block" :
						      "a block was written past its end",
			      "; see 'mtectl faults'\n");

	error = &heap.errors[__atomic_fetch_add(&errors_seen, 1, __ATOMIC_RELAXED) % HEAP_ERRORS];
	error->pointer = pointer;
	error->kind = kind;
	error->thread_pointer = thread_pointer();
	(void)*(volatile char *)mtectl_with_tag(HEAP_TRAP_ADDRESS(heap.origin), 1);
	/* An asynchronous fault is raised at the next entry into the kernel, so make one. */
	os_thread_id();
	error->thread_pointer = 0;

	/* A handler has returned, or checks are off in this thread. The bug must still be fatal. */
	if ((heap_options() & (HEAP_CHECKS | HEAP_AUDIT)) == HEAP_CHECKS && !(options & HEAP_AUDIT))
		__builtin_trap();
}
