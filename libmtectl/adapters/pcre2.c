// SPDX-License-Identifier: MIT
/*
 * PCRE2, shared or built in, as in PHP. Its JIT loads the vector after the end of the subject, and
 * ignores it. So a match runs unchecked, once both ends of the subject have been checked here.
 */
#include "adapters/table.h"

/* The prefix and suffix of each build's names, and the bytes in its code unit. */
#define BUILDS(X) X(pcre2_, _8, 1) X(pcre2_, _16, 2) X(pcre2_, _32, 4) X(php_pcre2_, , 1)

#define FUNCTION_NAMES(prefix, suffix, unit)                          \
	{ #prefix "jit_match" #suffix, #prefix "set_callout" #suffix, \
	  #prefix "set_match_limit" #suffix },

static enum adapter_verdict inspect(struct inspector *inspector)
{
	static const char *const builds[][3] = { BUILDS(FUNCTION_NAMES) };
	enum adapter_verdict verdict = ADAPTER_ABSENT;

	for (size_t i = 0; i < ARRAY_SIZE(builds); i++) {
		if (inspector_add(inspector, "", builds[i][0])) {
			inspector_add_all(inspector, "", builds[i] + 1, 2);
			verdict = ADAPTER_FITS;
		}
	}
	return verdict;
}

const struct adapter pcre2_adapter = {
	.name = "PCRE2",
	.symbols = NAMES("pcre2_jit_match_", "php_pcre2_jit_match"),
	.inspect = inspect,
	.reason =
		"it contains PCRE2's JIT, which reads past its subjects and cannot be diverted here",
};

#ifdef IN_HEAP
#include "hooks/entry.h"

#define ZERO_TERMINATED SIZE_MAX
/* More than any release's match context has. */
#define CONTEXT_WORDS 32
#define LIMIT_MARK 0x6d746563U

typedef int callout_fn(void *block, void *data);

/* One build's originals, which lie in this order in its slots. */
struct pcre2 {
	int (*jit_match)(const void *code, const char *subject, size_t length, size_t start,
			 uint32_t options, void *data, const void *context);
	int (*set_callout)(void *context, callout_fn *function, void *data);
	int (*set_match_limit)(void *context, uint32_t limit);
};

/* A match context, which is opaque. */
union context {
	uintptr_t words[CONTEXT_WORDS];
	uint32_t halves[2 * CONTEXT_WORDS];
};

struct callout {
	callout_fn *function;
	void *data;
	uint64_t checks;
};

/* The program's callout runs with checks on, and so leaves them on if it ends by longjmp(). */
static int checked_callout(void *block, void *data)
{
	const struct callout *callout = data;
	int result;

	mtectl_checks_restore(callout->checks);
	result = callout->function(block, callout->data);
	mtectl_checks_suspend();
	return result;
}

/*
 * Returns @context, or if that has a callout, a @copy that leads to checked_callout(). Where the
 * fields are is learnt by letting the library set them. The match limit is the last that the JIT
 * reads, and the callout's data follows its function.
 */
static const void *wrap_callout(const struct pcre2 *pcre2, const union context *context,
				union context *copy, struct callout *callout)
{
	size_t at = 0, last = 2 * CONTEXT_WORDS - 1;

	if (!context || !pcre2->set_callout || !pcre2->set_match_limit)
		return context;
	*copy = (union context){};
	pcre2->set_callout(copy, checked_callout, callout);
	while (at < CONTEXT_WORDS - 1 && copy->words[at] != (uintptr_t)checked_callout)
		at++;
	if (at == CONTEXT_WORDS - 1 || !context->words[at])
		return context;

	callout->function = (callout_fn *)context->words[at];
	callout->data = (void *)context->words[at + 1];
	pcre2->set_match_limit(copy, LIMIT_MARK);
	while (last && copy->halves[last] != LIMIT_MARK)
		last--;
	copy_bytes(copy, context, (last + 1) * sizeof(uint32_t));
	pcre2->set_callout(copy, checked_callout, callout);
	return copy;
}

MTECTL_INLINE int match(const void *code, const volatile char *subject, size_t length, size_t start,
			uint32_t options, void *data, const void *context,
			const struct pcre2 *pcre2, size_t unit)
{
	struct callout callout;
	union context copy;
	int result;

	if (subject && length != ZERO_TERMINATED && start < length) {
		(void)subject[start * unit];
		(void)subject[length * unit - 1];
	}
	context = wrap_callout(pcre2, context, &copy, &callout);
	callout.checks = mtectl_checks_suspend();
	result = pcre2->jit_match(code, (const char *)subject, length, start, options, data,
				  context);
	mtectl_checks_restore(callout.checks);
	return result;
}

#define SLOTS(prefix, suffix, unit)                                           \
	NEXT_##prefix##jit_match##suffix, NEXT_##prefix##set_callout##suffix, \
		NEXT_##prefix##set_match_limit##suffix,

enum {
	BUILDS(SLOTS)
};

typedef int match_hook(const void *code, const char *subject, size_t length, size_t start,
		       uint32_t options, void *data, const void *context, const uintptr_t *next);

#define DEFINE_MATCH(prefix, suffix, unit)                                                         \
	static match_hook hook_##prefix##jit_match##suffix;                                        \
	HOOK(prefix##jit_match##suffix, 7);                                                        \
	REFERENCE(prefix##set_callout##suffix);                                                    \
	REFERENCE(prefix##set_match_limit##suffix);                                                \
	static int hook_##prefix##jit_match##suffix(                                               \
		const void *code, const char *subject, size_t length, size_t start,                \
		uint32_t options, void *data, const void *context, const uintptr_t *next)          \
	{                                                                                          \
		return match(code, subject, length, start, options, data, context,                 \
			     (const struct pcre2 *)&next[NEXT_##prefix##jit_match##suffix], unit); \
	}

BUILDS(DEFINE_MATCH)
#endif
