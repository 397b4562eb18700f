/* SPDX-License-Identifier: MIT */
/* The structures of PostgreSQL's nodes/memnodes.h, which its extensions are compiled against. */
#ifndef ADAPTERS_POSTGRESQL_H
#define ADAPTERS_POSTGRESQL_H

#include <stdbool.h>
#include <stddef.h>

/* The start of MemoryContextData. */
struct memory_context {
	int type;
	bool is_reset, allow_in_critical_section;
	size_t mem_allocated;
	const union context_methods *methods;
	struct memory_context *parent, *first_child, *previous_child, *next_child;
	const char *name;
};

struct context_counters {
	size_t blocks, free_chunks, total_space, free_space;
};

/* Before 17 there are no @flags, and in 13 no @to_stderr. Those are then passed on unread. */
typedef void *context_alloc_fn(struct memory_context *context, size_t size, int flags);
typedef void context_print_fn(struct memory_context *context, void *data, const char *text,
			      bool to_stderr);
typedef void context_stats_fn(struct memory_context *context, context_print_fn *print, void *data,
			      struct context_counters *totals, bool to_stderr);

/* The 8 bytes before a chunk point to its context. */
struct methods_13 {
	context_alloc_fn *alloc;
	void (*free)(struct memory_context *context, void *chunk);
	void *(*realloc)(struct memory_context *context, void *chunk, size_t size);
	void (*reset)(struct memory_context *context);
	void (*delete)(struct memory_context *context);
	size_t (*get_chunk_space)(struct memory_context *context, void *chunk);
	bool (*is_empty)(struct memory_context *context);
	context_stats_fn *stats;
};

/* The methods that take a chunk are chosen by the low bits of its header, and not by its context. */
struct methods_16 {
	context_alloc_fn *alloc;
	void (*free)(void *chunk);
	void *(*realloc)(void *chunk, size_t size, int flags);
	void (*reset)(struct memory_context *context);
	void (*delete)(struct memory_context *context);
	struct memory_context *(*get_chunk_context)(void *chunk);
	size_t (*get_chunk_space)(void *chunk);
	bool (*is_empty)(struct memory_context *context);
	context_stats_fn *stats;
};

/* alloc, reset and delete have the same places in both. */
union context_methods {
	struct methods_13 v13;
	struct methods_16 v16;
};

#endif
