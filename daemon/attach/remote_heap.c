// SPDX-License-Identifier: GPL-2.0-or-later
/* Nothing here depends on a heap's version, except the copy of its control block. */
#include <elf.h>
#include <mtectl/granule.h>
#include <string.h>
#include <sys/param.h>

#include "attach/remote_heap.h"
#include "base/cleanup.h"

#define LIBRARY_PREFIX "libmtectl-heap"
#define MAX_FAST_PATHS 16
#define MAX_ELEMENT_SIZE 1024

/* What mtectl 0.1 has at its entry point. Processes keep that heap across an upgrade. */
struct first_heap {
	uint8_t canaries[256];
	uint64_t magic;
	uint32_t version, has_stopped;
	uint64_t low, high, units;
	uint64_t switch_word;
};

static const struct heap_fast_path first_fast_paths[] = {
	{ ~(HEAP_CHECKS | HEAP_FORCED), HEAP_ENABLED, 1024 },
	{ ~(HEAP_CHECKS | HEAP_FORCED), HEAP_ENABLED | HEAP_STACKS, 1024 << 16 },
};

bool is_heap_library(const char *path)
{
	return path && !strncmp(basename(path), LIBRARY_PREFIX, strlen(LIBRARY_PREFIX));
}

bool read_target(void *target, uint64_t address, void *buffer, size_t size)
{
	return target_read(target, mtectl_address_of(address), buffer, size);
}

size_t heap_table_read(struct heap_table table, memory_read_fn read, void *data, void *elements,
		       size_t size, size_t room)
{
	__autofree char *bytes = NULL;
	size_t count;

	if (!table.element_size || table.element_size > MAX_ELEMENT_SIZE)
		return 0;
	count = MIN((table.end - table.start) / table.element_size, room);
	bytes = malloc(count * table.element_size + 1);
	if (!bytes || !read(data, table.start, bytes, count * table.element_size))
		return 0;
	memset(elements, 0, count * size);
	for (size_t i = 0; i < count; i++)
		memcpy((char *)elements + i * size, bytes + i * table.element_size,
		       MIN(size, table.element_size));
	return count;
}

uint64_t heap_switch_word_for(const struct heap_header *header, memory_read_fn read, void *data,
			      uint32_t options)
{
	struct heap_fast_path paths[MAX_FAST_PATHS];
	size_t count = heap_table_read(header->fast_paths, read, data, paths, sizeof(*paths),
				       MAX_FAST_PATHS);

	return heap_switch_word(paths, count, options & header->known_options);
}

static bool read_first_heap(const struct target *target, uint64_t entry, struct remote_heap *heap)
{
	struct first_heap first;

	if (!target_read(target, entry, &first, sizeof(first)) || first.magic != HEAP_MAGIC)
		return false;
	*heap = (struct remote_heap){
		.header = { .switch_word = entry + offsetof(struct first_heap, switch_word),
			    .known_options = HEAP_SANDBOXED - 1,
			    .flags = HEAP_IS_PRELOADED },
		.options = (uint32_t)first.switch_word,
	};
	if (first.has_stopped)
		heap->header.stop = (struct heap_stop){
			HEAP_STOP_FINAL,
			"its heap, from mtectl 0.1, has turned itself off; restart it"
		};
	return true;
}

/* A child that was forked during the attach has the library, but nothing leads to it. */
static bool is_connected(const struct target *target, const struct heap_header *header)
{
	uint64_t first_set;

	return header->flags & HEAP_IS_PRELOADED ||
	       (target_read(target, header->patch_sets.start, &first_set, sizeof(first_set)) &&
		first_set);
}

static bool read_heap(const struct target *target, uint64_t entry, struct remote_heap *heap)
{
	struct heap_header *header = &heap->header;

	*heap = (struct remote_heap){ .address = entry };
	if (!target_read(target, entry, header, sizeof(*header)) || header->magic != HEAP_MAGIC)
		return read_first_heap(target, entry, heap);
	if (header->size < sizeof(*header))
		memset((char *)header + header->size, 0, sizeof(*header) - header->size);
	header->stop.reason[sizeof(header->stop.reason) - 1] = '\0';

	if (!is_connected(target, header) ||
	    !target_read(target, header->switch_word, &heap->options, sizeof(heap->options)))
		return false;
	return header->version != HEAP_VERSION ||
	       target_read(target, header->control, &heap->control, sizeof(heap->control));
}

/* A rule may cover a program that preloads the heap. The attached one then stays unused. */
int remote_heap_find(const struct target *target, struct remote_heap *heap)
{
	int err = -ENOENT;

	for (size_t i = 0; i < target->maps.count; i++) {
		const struct mapping *mapping = &target->maps.items[i];
		struct remote_heap found;
		Elf64_Ehdr header;

		if (mapping->offset || !mapping->executable || !is_heap_library(mapping->name) ||
		    !target_read(target, mapping->start, &header, sizeof(header)) ||
		    !read_heap(target, mapping->start + header.e_entry, &found))
			continue;
		if (err || found.header.flags & HEAP_IS_PRELOADED)
			*heap = found;
		err = 0;
	}
	return err;
}

bool remote_heap_switch(const struct target *target, struct remote_heap *heap, uint32_t options)
{
	uint64_t word;

	options |= heap->options & HEAP_SANDBOXED;
	if (heap->address)
		word = heap_switch_word_for(&heap->header, read_target, (void *)target, options);
	else
		word = heap_switch_word(first_fast_paths, ARRAY_SIZE(first_fast_paths),
					options & heap->header.known_options);
	heap->options = (uint32_t)word;
	return target_write(target, heap->header.switch_word, &word, sizeof(word));
}

bool remote_heap_write(const struct target *target, const struct remote_heap *heap, size_t offset,
		       size_t size)
{
	/* An earlier heap has no use for a field that it lacks. */
	if (offset + size > heap->header.size)
		return true;
	return target_write(target, heap->address + offset, (const char *)&heap->header + offset,
			    size);
}
