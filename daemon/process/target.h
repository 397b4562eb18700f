/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef PROCESS_TARGET_H
#define PROCESS_TARGET_H

#include "process/maps.h"
#include "process/process.h"

/* A file that the process has mapped for execution. */
struct object {
	const struct mapping *code;
	int fd; /* -1 if only its name is known, which may be another file's by now */
};

/*
 * A view of a process's memory and code. Root opens it, and a worker without
 * privileges can then use it. The objects outlive the process, its mount
 * namespace and their own names.
 */
struct target {
	int memory;
	int root; /* its root directory; opened with the objects */
	struct maps maps;
	struct object *objects;
	size_t object_count;
};

#define TARGET_NONE ((struct target){ .memory = -1, .root = -1 })

int target_open(const struct process *process, int access, struct target *target);
int target_open_objects(struct target *target, const struct process *process);
void target_close(struct target *target);

const struct object *target_object_at(const struct target *target, uint64_t address);
bool target_read(const struct target *target, uint64_t address, void *buffer, size_t size);
bool target_write(const struct target *target, uint64_t address, const void *buffer, size_t size);

#endif
