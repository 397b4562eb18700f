// SPDX-License-Identifier: GPL-2.0-or-later
/* Opens a process's memory and the files of its code, as root. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "process/target.h"

#define MAX_OBJECTS 1024

int target_open(const struct process *process, int access, struct target *target)
{
	__cleanup(target_close) struct target opened = TARGET_NONE;
	__cleanup(fclosep) FILE *maps = NULL;
	int err;

	opened.memory = openat(process->dir, "mem", access | O_CLOEXEC);
	if (opened.memory >= 0)
		maps = process_fopen(process, "maps");
	if (!maps)
		return errno == ENOENT ? -ESRCH : -errno;
	err = maps_read(maps, &opened.maps);
	if (err)
		return err;
	if (!opened.maps.count)
		return -ESRCH;

	*target = opened;
	opened = TARGET_NONE;
	return 0;
}

static int open_mapped_file(const struct process *process, const struct mapping *mapping)
{
	struct stat status;
	char name[64];

	snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
		 mapping->end);
	/* Opening a device could have effects. */
	if (fstatat(process->dir, name, &status, 0) || !S_ISREG(status.st_mode))
		return -1;
	return openat(process->dir, name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

static int begin_objects(struct target *target, const struct process *process, size_t room)
{
	target->objects = calloc(room, sizeof(*target->objects));
	if (!target->objects)
		return -ENOMEM;
	target->root = openat(process->dir, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
	return 0;
}

static bool is_code(const struct mapping *mapping)
{
	return mapping->executable && mapping->inode;
}

static bool is_same_file(const struct mapping *a, const struct mapping *b)
{
	return a->inode == b->inode && a->device == b->device;
}

static void add_object(struct target *target, const struct process *process,
		       const struct mapping *code)
{
	int fd = open_mapped_file(process, code);

	if (fd >= 0)
		target->objects[target->object_count++] = (struct object){ code, fd };
}

int target_open_objects(struct target *target, const struct process *process)
{
	int err = begin_objects(target, process, MAX_OBJECTS);

	if (err)
		return err;
	for (size_t i = 0; i < target->maps.count && target->object_count < MAX_OBJECTS; i++) {
		const struct mapping *mapping = &target->maps.items[i];

		if (is_code(mapping) && !target_object_at(target, mapping->start))
			add_object(target, process, mapping);
	}
	return 0;
}

int target_open_objects_at(struct target *target, const struct process *process,
			   const uint64_t *addresses, size_t count)
{
	int err = begin_objects(target, process, count);

	if (err)
		return err;
	for (size_t i = 0; i < count; i++) {
		const struct mapping *mapping = maps_find(&target->maps, addresses[i]);

		if (mapping && is_code(mapping) && !target_object_at(target, addresses[i]))
			add_object(target, process, mapping);
	}
	return 0;
}

void target_close(struct target *target)
{
	while (target->object_count)
		closep(&target->objects[--target->object_count].fd);
	free(TAKE(target->objects));
	maps_free(&target->maps);
	closep(&target->memory);
	closep(&target->root);
}

const struct object *target_object_at(const struct target *target, uint64_t address)
{
	const struct mapping *mapping = maps_find(&target->maps, address);

	for (size_t i = 0; mapping && i < target->object_count; i++)
		if (is_same_file(target->objects[i].code, mapping))
			return &target->objects[i];
	return NULL;
}

bool target_read(const struct target *target, uint64_t address, void *buffer, size_t size)
{
	return pread(target->memory, buffer, size, (off_t)address) == (ssize_t)size;
}

bool target_write(const struct target *target, uint64_t address, const void *buffer, size_t size)
{
	return pwrite(target->memory, buffer, size, (off_t)address) == (ssize_t)size;
}
