// SPDX-License-Identifier: MIT
/*
 * How the heap learns of dlopen() and dlclose(), and of a program's start. The dynamic linker calls
 * an empty function, meant for debuggers, before and after it changes a list of objects.
 */
#include "hooks/entry.h"
#include "hooks/loads.h"
#include "inspect/link_map.h"

/* Both start as true, in case the attach came in the middle of a change. */
static bool was_adding = true, was_deleting = true;

static bool is_loaded(uintptr_t debug, uint64_t bias)
{
	struct link_cursor cursor = link_cursor_for(debug, link_read_own, NULL);

	while (link_cursor_next(&cursor))
		if (cursor.object.l_addr == bias)
			return true;
	return false;
}

static void drop_unloaded_patch_sets(uintptr_t debug)
{
	for (size_t i = 0; i < HEAP_PATCH_SETS; i++) {
		const struct heap_patch_set *set =
			(const struct heap_patch_set *)heap_patch_sets[i];

		if (set && !is_loaded(debug, set->bias)) {
			heap_patch_sets[i] = 0;
			os_unmap((uintptr_t)set, set->mapping_size);
		}
	}
}

static void hook__dl_debug_state(const uintptr_t *next)
{
	struct link_cursor cursor = link_cursor_for(next[NEXT__r_debug], link_read_own, NULL);

	while (link_cursor_next_namespace(&cursor)) {
		was_adding |= cursor.debug.base.r_state == RT_ADD;
		was_deleting |= cursor.debug.base.r_state == RT_DELETE;
		if (cursor.debug.base.r_state != RT_CONSISTENT)
			return;
	}
	if (was_deleting)
		drop_unloaded_patch_sets(next[NEXT__r_debug]);
	if (was_adding)
		loads_examine();
	was_adding = was_deleting = false;
}
HOOK(_dl_debug_state, 0);
REFERENCE(_r_debug);

bool loads_ask_daemon(void)
{
	uint32_t count = __atomic_add_fetch(&heap_header.loads, 1, __ATOMIC_SEQ_CST);

	heap_header.is_in_load_call = true;
	os_load_call();
	heap_header.is_in_load_call = false;
	return __atomic_load_n(&heap_header.loads_examined, __ATOMIC_SEQ_CST) == count;
}

void loads_print_stop(const char *start)
{
	os_print_line(start, heap_header.stop.reason,
		      heap_header.stop.kind == HEAP_STOP_COMPONENT ? "; --force overrides this\n" :
								     "\n");
}
