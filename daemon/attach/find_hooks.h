/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists the objects that a process has loaded, with what the adapters find in each. */
#ifndef ATTACH_FIND_HOOKS_H
#define ATTACH_FIND_HOOKS_H

#include "inspect/planner.h"
#include "process/target.h"

/* Four words for each of glibc's namespaces. */
#define MAX_GUARDS 64

struct listed_object {
	struct loaded_object loaded; /* its report is NULL if the file cannot be read */
	struct mapping mapping;	     /* any one of the file's; the name is the target's */
	bool starts_namespace;
};

struct object_list {
	/* The dynamic linker, and then the others in its order. */
	struct listed_object *items;
	size_t count;
	/* The linker has yet to list its objects, or is changing a list. */
	bool is_changing;
	/* Patches that change nothing, and fail once the process has loaded more. */
	struct mtectl_patch guards[MAX_GUARDS];
	size_t guard_count;
};

/*
 * The caller frees @list even on failure. -ENOEXEC, with @stop set, if the process has no dynamic
 * linker that we know. -ESTALE if it changed meanwhile.
 */
int find_hooks(const struct process *process, const struct target *target, bool only_linker,
	       struct object_list *list, struct heap_stop *stop);
void object_list_free(struct object_list *list);

#endif
