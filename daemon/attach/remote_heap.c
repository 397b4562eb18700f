// SPDX-License-Identifier: GPL-2.0-or-later
#include <elf.h>
#include <stddef.h>
#include <string.h>

#include "attach/remote_heap.h"

#define LIBRARY_PREFIX "libmtectl-heap"

bool is_heap_library(const char *path)
{
	return path && !strncmp(basename(path), LIBRARY_PREFIX, strlen(LIBRARY_PREFIX));
}

/* A child that was forked during the attach has the library, but not all of its patches. */
static bool is_connected(const struct target *target, const struct heap_control *control)
{
	uint32_t instruction;

	return !control->last_patch.address || (target_read(target, control->last_patch.address,
							    &instruction, sizeof(instruction)) &&
						instruction == control->last_patch.replacement);
}

int remote_heap_find(const struct target *target, struct remote_heap *heap)
{
	for (size_t i = 0; i < target->maps.count; i++) {
		const struct mapping *mapping = &target->maps.items[i];
		struct remote_heap found;
		Elf64_Ehdr header;

		if (mapping->offset || !mapping->executable || !is_heap_library(mapping->name) ||
		    !target_read(target, mapping->start, &header, sizeof(header)))
			continue;
		found.address = mapping->start + header.e_entry;
		if (!target_read(target, found.address, &found.control, sizeof(found.control)) ||
		    found.control.magic != HEAP_MAGIC)
			continue;
		if (found.control.version != HEAP_VERSION)
			return -EPROTO;
		if (is_connected(target, &found.control)) {
			*heap = found;
			return 0;
		}
	}
	return -ENOENT;
}

bool remote_heap_switch(const struct target *target, const struct remote_heap *heap,
			uint32_t options)
{
	struct heap_switch mode = heap_switch_for(options);

	return target_write(target, heap->address + offsetof(struct heap_control, mode), &mode,
			    sizeof(mode));
}
