/* SPDX-License-Identifier: MIT */
/*
 * Decides whether a process can be protected, and plans the patches that it still lacks. The daemon
 * uses it on another process, and the preloaded heap on its own.
 */
#ifndef INSPECT_PLANNER_H
#define INSPECT_PLANNER_H

#include "inspect/adapter.h"
#include "inspect/link_map.h"

#define MAX_SLOTS 128
#define MAX_SET_PATCHES 96

struct loaded_object {
	uint64_t bias;
	const char *path;
	const struct object_report *report;
	bool is_program;
};

/* A patch set that is ready to be put in place. */
struct patch_plan {
	const struct loaded_object *object;
	uint64_t address; /* where @contents go */
	size_t size;	  /* of what is used of @contents */
	size_t index;	  /* the free place in the header's patch_sets */
	size_t patch_count;
	struct mtectl_patch patches[MAX_SET_PATCHES];
	struct {
		struct heap_patch_set set;
		/* The originals, and after as many as there are, the veneers. */
		uint64_t words[MAX_SLOTS + MAX_SET_PATCHES * VENEER_WORDS / 2];
	} contents;
};

struct planner_operations {
	memory_read_fn read;
	/* Claims @size bytes, whole pages, within a branch's reach of @near. 0 if there are none. */
	uint64_t (*reserve)(void *data, uint64_t size, uint64_t near);
	/* Puts the set in place, or adds it to a request. */
	int (*apply)(void *data, const struct patch_plan *plan);
};

struct planner {
	const struct planner_operations *operations;
	void *data;
	/* Those of the heap that is in the process, which may be of an earlier version. */
	const struct heap_hook *hooks;
	size_t hook_count;
	const uint64_t *patch_sets;
	size_t patch_set_count; /* at most HEAP_PATCH_SETS */
	uint64_t page_size;
	bool force, heap_only;
	/* Then malloc() binds to the heap, so the allocator behind it may be any. */
	bool is_preloaded;
	/* For a heap that has no table of hooks, and patches what it can itself. */
	bool patches_nothing;

	/* Set by planner_add(). The caller clears has_allocator at the start of each namespace. */
	bool has_allocator, has_libc;
	uint64_t taken_places;
	struct heap_stop stop;
	struct patch_plan plan;
};

/*
 * To be called for each object, in the linker's order. On failure @planner->stop says
 * why the process cannot be protected.
 */
int planner_add(struct planner *planner, const struct loaded_object *object);

/* The address of _r_debug, or 0 with @stop set if @linker is not glibc's. */
uint64_t planner_find_debug(const struct loaded_object *linker, struct heap_stop *stop);

#define NOT_GLIBC "it does not use glibc; only glibc programs can be protected"
#define OWN_ALLOCATOR \
	"it has an allocator built in; link it with glibc's malloc or a shared jemalloc"

#endif
