// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "process/target.h"

#define MAX_OBJECTS 1024

/* @access is O_RDONLY or O_RDWR. The memory stays that of the program that runs now. */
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
	if (err || !opened.maps.count)
		return err ?: -ESRCH;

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

/* The map must not change afterwards. */
int target_open_objects(struct target *target, const struct process *process)
{
	target->objects = calloc(MAX_OBJECTS, sizeof(*target->objects));
	if (!target->objects)
		return -ENOMEM;
	target->root = openat(process->dir, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);

	for (size_t i = 0; i < target->maps.count && target->object_count < MAX_OBJECTS; i++) {
		const struct mapping *mapping = &target->maps.items[i];
		int fd;

		if (!mapping->executable || !mapping->inode ||
		    target_object_at(target, mapping->start))
			continue;
		fd = open_mapped_file(process, mapping);
		if (fd >= 0)
			target->objects[target->object_count++] = (struct object){ mapping, fd };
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

/* @address may be in any of the object's segments. */
const struct object *target_object_at(const struct target *target, uint64_t address)
{
	const struct mapping *mapping = maps_find(&target->maps, address);

	for (size_t i = 0; mapping && i < target->object_count; i++)
		if (target->objects[i].code->inode == mapping->inode &&
		    target->objects[i].code->device == mapping->device)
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
