// SPDX-License-Identifier: GPL-2.0-or-later
/* Parses and searches /proc/PID/maps. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "process/maps.h"

static int insert(struct maps *maps, size_t position, struct mapping mapping)
{
	/* The capacity is the count rounded up to a power of two. */
	if (!(maps->count & (maps->count - 1))) {
		struct mapping *items = reallocarray(maps->items, maps->count ? maps->count * 2 : 1,
						     sizeof(*items));

		if (!items) {
			free(mapping.name);
			return -ENOMEM;
		}
		maps->items = items;
	}
	memmove(&maps->items[position + 1], &maps->items[position],
		(maps->count++ - position) * sizeof(mapping));
	maps->items[position] = mapping;
	return 0;
}

static int parse_line(char *line, struct mapping *mapping)
{
	unsigned int major, minor;
	char rights[5];
	int name = 0;

	line[strcspn(line, "\n")] = '\0';
	/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers. */
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &mapping->start, &mapping->end, rights, &mapping->offset, &major, &minor,
		   &mapping->inode, &name) != 7)
		return -EBADMSG;
	mapping->device = (uint64_t)major << 32 | minor;
	mapping->executable = strchr(rights, 'x');
	mapping->name = line[name] ? strdup(line + name) : NULL;
	return line[name] && !mapping->name ? -ENOMEM : 0;
}

int maps_read(FILE *file, struct maps *maps)
{
	__cleanup(maps_free) struct maps found = {};
	__autofree char *line = NULL;
	size_t capacity;

	while (getline(&line, &capacity, file) > 0) {
		struct mapping mapping = {};
		int err = parse_line(line, &mapping);

		if (err)
			return err;
		/* The map may change between two reads, and show a range again. */
		if (found.count && mapping.start < found.items[found.count - 1].end)
			found.items[found.count - 1].end = mapping.start;
		err = insert(&found, found.count, mapping);
		if (err)
			return err;
	}
	*maps = found;
	found = (struct maps){};
	return 0;
}

void maps_free(struct maps *maps)
{
	while (maps->count)
		free(maps->items[--maps->count].name);
	free(TAKE(maps->items));
}

static int compare_address(const void *key, const void *item)
{
	const struct mapping *mapping = item;
	uint64_t address = *(const uint64_t *)key;

	return address < mapping->start ? -1 : address >= mapping->end;
}

const struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
	if (!maps->count)
		return NULL;
	return bsearch(&address, maps->items, maps->count, sizeof(*maps->items), compare_address);
}

static bool is_named(const struct mapping *mapping, const char *name)
{
	return mapping->name && !strcmp(mapping->name, name);
}

const struct mapping *maps_find_named(const struct maps *maps, const char *name)
{
	for (size_t i = 0; i < maps->count; i++)
		if (is_named(&maps->items[i], name))
			return &maps->items[i];
	return NULL;
}

uint64_t maps_reserve(struct maps *maps, uint64_t size, uint64_t near)
{
	static const struct mapping null_pages = { .end = 1 << 20 };
	uint64_t best = 0, best_distance = UINT64_MAX;
	size_t position = 0;

	for (size_t i = 0; i < maps->count; i++) {
		const struct mapping *above = &maps->items[i], *below = i ? above - 1 : &null_pages;
		/* The stack grows down and the break grows up, so keep to the gap's other end. */
		uint64_t address = is_named(above, "[stack]") ? below->end : above->start - size;
		uint64_t distance = address > near ? address - near : near - address;

		if (above->start >= below->end + size && distance < best_distance) {
			best = address;
			best_distance = distance;
			position = i;
		}
	}
	if (!best || insert(maps, position, (struct mapping){ .start = best, .end = best + size }))
		return 0;
	return best;
}
