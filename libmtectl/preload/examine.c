// SPDX-License-Identifier: MIT
/* Does inside a process what the daemon's survey does before it attaches. */
#include <fcntl.h>
#include <unistd.h>

#include "adapters/components.h"
#include "preload/examine.h"
#include "preload/patch.h"

unsigned int examine_object(const char *path, uintptr_t bias, uint32_t options)
{
	/* A disabled heap does no harm, and the daemon looks again before it enables one. */
	bool objects = (options & (HEAP_ENABLED | HEAP_FORCED)) == HEAP_ENABLED, found = false;
	int fd = open(*path ? path : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
	struct optional_functions functions;
	unsigned int component = 0;
	struct elf_view view;

	if (fd < 0)
		return 0;
	if (elf_view_open(fd, &view)) {
		component = objects ? component_find(&view) : 0;
		found = !component && optional_find(&view, bias, &functions);
		elf_view_close(&view);
	}
	close(fd);
	/* Only now: the view lay beside the object, where the veneers have to go. */
	if (found && !patch_in(&functions) && objects && optional_has_jit(&functions))
		return COMPONENT_UNPATCHED_JIT;
	return component;
}

void examine_stand_down(unsigned int component)
{
	heap_veto(HEAP_VETO_COMPONENT + component);
	if (!os_set_all_threads((struct mtectl_setting){ .mode = MTECTL_CHECK_OFF }))
		os_stop_checks();
	os_print_line(SAYS_UNTAGGED, component_objection(component), SAYS_OVERRIDE);
}
