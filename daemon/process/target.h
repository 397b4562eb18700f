/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A process's memory and code, opened so that they can be read without privileges. */
#ifndef PROCESS_TARGET_H
#define PROCESS_TARGET_H

#include "process/maps.h"
#include "process/process.h"

/* A file that the process has mapped for execution. */
struct object {
	const struct mapping *code;
	int fd; /* -1 if only its path is known, which may lead to another file by now */
};

/* The objects stay readable after the process, its mount namespace or their paths have gone. */
struct target {
	int memory;
	int root; /* its root directory; opened with the objects */
	struct maps maps;
	struct object *objects;
	size_t object_count;
};

#define TARGET_NONE ((struct target){ .memory = -1, .root = -1 })

/* @access is O_RDONLY or O_RDWR. After an exec, the memory is still that of the old program. */
int target_open(const struct process *process, int access, struct target *target);
/* Opens all objects, or only those with code at @addresses. The map must not change afterwards. */
int target_open_objects(struct target *target, const struct process *process);
int target_open_objects_at(struct target *target, const struct process *process,
			   const uint64_t *addresses, size_t count);
void target_close(struct target *target);

/* @address may be in any of the object's segments. */
const struct object *target_object_at(const struct target *target, uint64_t address);
bool target_read(const struct target *target, uint64_t address, void *buffer, size_t size);
bool target_write(const struct target *target, uint64_t address, const void *buffer, size_t size);

#endif
