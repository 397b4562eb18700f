/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds our heap in another process, of this version or an earlier one, and reads and writes its header. */
#ifndef ATTACH_REMOTE_HEAP_H
#define ATTACH_REMOTE_HEAP_H

#include "abi/layout.h"
#include "inspect/link_map.h"
#include "process/target.h"

#define MAX_HEAP_HOOKS 512

/* The process can write all of this, so none of it is trusted. The pointers are that process's. */
struct remote_heap {
	uint64_t address; /* of the header; 0 for the heap of mtectl 0.1, which has none */
	struct heap_header header;
	uint32_t options;
	/* All 0 unless the heap is of this version. */
	struct heap_control control;
};

bool is_heap_library(const char *path);
/* -ENOENT if there is none. */
int remote_heap_find(const struct target *target, struct remote_heap *heap);
/* Options that the heap does not know are left out, and HEAP_SANDBOXED is never taken back. */
bool remote_heap_switch(const struct target *target, struct remote_heap *heap, uint32_t options);

bool remote_heap_write(const struct target *target, const struct remote_heap *heap, size_t offset,
		       size_t size);
/* Writes a field of @heap->header back to the process. */
#define REMOTE_HEAP_WRITE(target, heap, field)                               \
	remote_heap_write(target, heap, offsetof(struct heap_header, field), \
			  sizeof((heap)->header.field))

/* A memory_read_fn for a struct target. */
bool read_target(void *target, uint64_t address, void *buffer, size_t size);
/* Reads up to @room elements as if each had @size bytes, and returns how many there are. */
size_t heap_table_read(struct heap_table table, memory_read_fn read, void *data, void *elements,
		       size_t size, size_t room);
uint64_t heap_switch_word_for(const struct heap_header *header, memory_read_fn read, void *data,
			      uint32_t options);

#endif
