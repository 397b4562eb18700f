// SPDX-License-Identifier: MIT
/*
 * How the attached heap learns of dlopen(). The dynamic linker calls an empty
 * function, meant for debuggers, when it starts to change its list of objects and
 * when it has done so. It holds its lock, and no constructor has run yet.
 */
#include <link.h>

#include "hooks/entry.h"
#include "preload/examine.h"

void _dl_debug_state(void);

/* Starts at 0, in case the attach came in the middle of a load. */
static size_t known_objects;

static size_t count_objects(const struct link_map *object)
{
	size_t count = 0;

	for (; object; object = object->l_next)
		count++;
	return count;
}

static unsigned int examine_new(const struct link_map *object)
{
	unsigned int component = 0;

	for (size_t i = 0; object && !component; object = object->l_next, i++)
		if (i >= known_objects)
			component = examine_object(object->l_name, object->l_addr, heap_options());
	return component;
}

EXPORT void _dl_debug_state(void)
{
	const struct r_debug *linker = (const struct r_debug *)heap.linker_debug;
	unsigned int component = 0;

	if (!linker || heap.veto)
		return;
	if (linker->r_state == RT_CONSISTENT)
		component = examine_new(linker->r_map);
	/* Since glibc 2.35, the first new object is listed already. */
	known_objects = linker->r_state == RT_ADD ? count_objects(linker->r_map) - 1 : SIZE_MAX;
	if (component)
		examine_stand_down(component);
}
