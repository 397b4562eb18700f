// SPDX-License-Identifier: MIT
/* The wiring of the attached heap, which leaves all examining and patching to the daemon. */
#include "heap/control.h"
#include "heap/start.h"
#include "hooks/loads.h"

/* The daemon has filled in the header. */
bool heap_configure(void)
{
	return true;
}

void loads_examine(void)
{
	bool was_enabled = heap_options() & HEAP_ENABLED;

	/* The daemon writes the request and then reads the linker's lists; this is the reverse. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (!(heap_header.request.options & HEAP_ENABLED) || heap_header.stop.kind)
		return;

	if (loads_ask_daemon()) {
		if (was_enabled && heap_header.stop.kind)
			loads_print_stop(SAYS_UNTAGGED);
		return;
	}

	/*
	 * Tags might break what was loaded, so the heap stays off until the daemon has looked. The
	 * module has turned every thread's checks off; without it, only ours can be reached.
	 */
	heap_header.is_from_start = false;
	if (was_enabled) {
		heap_set_options(0);
		os_stop_checks();
	}
}
