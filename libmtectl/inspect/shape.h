/* SPDX-License-Identifier: MIT */
/* Questions about the code of a file's exported functions, by which adapters check a build. */
#ifndef INSPECT_SHAPE_H
#define INSPECT_SHAPE_H

#include "inspect/adapter.h"

struct function_code {
	uint64_t address;
	const uint32_t *first, *end;
};

/* In instructions. */
static inline size_t shape_length(struct function_code code)
{
	return code.end - code.first;
}

/* Empty unless the file exports that function. */
struct function_code shape_function(const struct inspector *inspector, const char *name);
/* The same for a name that begins with @prefix, as C++'s do whatever their parameters are. */
struct function_code shape_function_like(const struct inspector *inspector, const char *prefix);

/* The first instruction that is @value under @mask, or NULL. */
const uint32_t *shape_find(struct function_code code, uint32_t mask, uint32_t value);
/* Whether it loads or stores a field of @width bytes at @offset from a register other than sp. */
bool shape_has_field(struct function_code code, size_t offset, size_t width);
/* Whether it calls the exported function @name, or ends by jumping to it. */
bool shape_calls(const struct inspector *inspector, struct function_code code, const char *name);

/*
 * Gives the hooks the range of code from the exported function @first to the end of @last, for
 * POOL_CALLER(). It is empty if either is missing, or if that would be more than @limit bytes.
 */
void shape_add_wrappers(struct inspector *inspector, const char *first, const char *last,
			size_t limit);

#endif
