/* SPDX-License-Identifier: MIT */
/* Walks the dynamic linker's lists of objects, one for each namespace, here or in another process. */
#ifndef INSPECT_LINK_MAP_H
#define INSPECT_LINK_MAP_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Of objects and namespaces together. Another process's lists may be circular. */
#define LINK_MAX_STEPS 8192

typedef bool (*memory_read_fn)(void *data, uint64_t address, void *buffer, size_t size);

struct link_cursor {
	memory_read_fn read;
	void *data;

	struct r_debug_extended debug;
	struct link_map object;
	uint64_t namespace_address, object_address;
	bool starts_namespace; /* @object is its first */
	bool has_failed;
	size_t steps;
};

static inline bool link_read_own(void *data, uint64_t address, void *buffer, size_t size)
{
	__builtin_memcpy(buffer, (const void *)address, size);
	return true;
}

/* @debug is the address of the linker's _r_debug. */
static inline struct link_cursor link_cursor_for(uint64_t debug, memory_read_fn read, void *data)
{
	return (struct link_cursor){ read, data, .debug.r_next = (void *)debug };
}

static inline bool link_cursor_read(struct link_cursor *cursor, uint64_t address, void *buffer,
				    size_t size)
{
	cursor->has_failed |= cursor->steps++ == LINK_MAX_STEPS ||
			      !cursor->read(cursor->data, address, buffer, size);
	return !cursor->has_failed;
}

static inline bool link_cursor_next_namespace(struct link_cursor *cursor)
{
	struct r_debug_extended *debug = &cursor->debug;
	uint64_t address = (uint64_t)debug->r_next;

	if (!address || !link_cursor_read(cursor, address, debug, sizeof(*debug)))
		return false;
	/* r_next is there only from glibc 2.35, which says so once there is a second namespace. */
	if (debug->base.r_version < 2)
		debug->r_next = NULL;
	cursor->namespace_address = address;
	cursor->object.l_next = debug->base.r_map;
	return true;
}

/* Moves on to the next object of any namespace. False at the end, or with has_failed set. */
static inline bool link_cursor_next(struct link_cursor *cursor)
{
	cursor->starts_namespace = !cursor->object.l_next;
	while (!cursor->object.l_next)
		if (!link_cursor_next_namespace(cursor))
			return false;
	cursor->object_address = (uint64_t)cursor->object.l_next;
	return link_cursor_read(cursor, cursor->object_address, &cursor->object,
				sizeof(cursor->object));
}

#endif
