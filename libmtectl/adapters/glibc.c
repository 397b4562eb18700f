// SPDX-License-Identifier: MIT
/*
 * glibc 2.34 and later: its dynamic linker, and each copy of libc. libc's allocator is patched even
 * behind another, because a handle, RTLD_DEEPBIND or __libc_free() still leads to it.
 */
#include "adapters/table.h"
#include "hooks/slots.h"

static enum adapter_verdict inspect_linker(struct inspector *inspector)
{
	static const char *const hooks[] = { HEAP_LINKER_HOOKS(HOOK_NAME) };

	inspector_add_all(inspector, "", hooks, ARRAY_SIZE(hooks));
	if (!inspector_has(inspector, "_r_debug") || !inspector_has(inspector, "_dl_debug_state"))
		return ADAPTER_ABSENT;
	return ADAPTER_FITS;
}

const struct adapter glibc_linker_adapter = {
	.name = "glibc's linker",
	.role = ADAPTER_LINKER,
	.symbols = NAMES("_dl_debug_state"),
	.inspect = inspect_linker,
	.reason = "its dynamic linker cannot be patched; use another build of glibc",
};

static enum adapter_verdict inspect_libc(struct inspector *inspector)
{
	static const char *const hooks[] = { HEAP_LIBC_HOOKS(HOOK_NAME)
						     HEAP_ALLOCATOR_HOOKS(HOOK_NAME) };

	inspector_add_all(inspector, "", hooks, ARRAY_SIZE(hooks));
	if (!inspector_has_allocator(inspector))
		return ADAPTER_ABSENT;
	return inspector_has(inspector, "_Fork") ? ADAPTER_FITS : ADAPTER_MISFIT;
}

const struct adapter glibc_adapter = {
	.name = "glibc",
	.role = ADAPTER_LIBC,
	.symbols = NAMES("gnu_get_libc_version"),
	.inspect = inspect_libc,
	.reason = "its glibc is older than 2.34; run it on a newer one",
	.wrapper_files = NAMES("libc.so"),
	/* For the copies that a program carries itself. */
	.wrapper_functions = NAMES("memchr", "memcmp", "memcpy", "memmove", "memset", "strchr",
				   "strcmp", "strcpy", "strlen", "strncmp", "strncpy"),
};

#ifdef IN_HEAP
#include <setjmp.h>

#include "hooks/entry.h"

void __longjmp_chk(sigjmp_buf target, int value);

/*
 * With _FORTIFY_SOURCE, longjmp() aborts if the target's frame lies below the caller's. A fiber or
 * signal stack in a block has a tag, which puts it above every other stack. The order of frames on
 * different stacks means nothing, so from such a stack the jump is made unchecked.
 */
static void hook___longjmp_chk(sigjmp_buf target, int value, const uintptr_t *next)
{
	void *stack;

	__asm__("mov %0, sp" : "=r"(stack));
	if (heap_owns(stack))
		NEXT(siglongjmp)(target, value);
	else
		NEXT(__longjmp_chk)(target, value);
}
HOOK(__longjmp_chk, 2);
REFERENCE(siglongjmp);
#endif
