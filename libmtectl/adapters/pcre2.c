// SPDX-License-Identifier: MIT
/*
 * PCRE2's JIT loads the vector after the end of its subject, and ignores it.
 * So it runs unchecked, once both ends of the subject have been checked here.
 */
#include "hooks/entry.h"

#define ZERO_TERMINATED SIZE_MAX

typedef int match_fn(const void *code, const char *subject, size_t length, size_t start,
		     uint32_t options, void *data, void *context);

static void check_subject(const volatile char *subject, size_t length, size_t start, size_t unit)
{
	if (subject && length != ZERO_TERMINATED && start < length) {
		(void)subject[start * unit];
		(void)subject[length * unit - 1];
	}
}

#define DEFINE_MATCH(name, unit)                                                             \
	match_fn jit_##name;                                                                 \
	PATCHED_IN int jit_##name(const void *code, const char *subject, size_t length,      \
				  size_t start, uint32_t options, void *data, void *context) \
	{                                                                                    \
		match_fn *next = (match_fn *)heap.next[HOOK_jit_##name];                     \
		uint64_t checks;                                                             \
		int result;                                                                  \
                                                                                             \
		check_subject(subject, length, start, unit);                                 \
		checks = mtectl_checks_suspend();                                            \
		result = next(code, subject, length, start, options, data, context);         \
		mtectl_checks_restore(checks);                                               \
		return result;                                                               \
	}

HEAP_JIT_HOOKS(DEFINE_MATCH)
