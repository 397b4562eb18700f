// SPDX-License-Identifier: MIT
/*
 * Diverts the optional functions from inside the process. It writes through
 * /proc/self/mem, which MemoryDenyWriteExecute= allows, unlike mprotect().
 */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "heap/control.h"
#include "preload/patch.h"

#define JIT(name, unit) jit_##name,
#define BUNDLED(name) bundled_##name,
#define SEARCH_REACH (120UL << 20)
#define SEARCH_STEP (1UL << 20)

/* Only their addresses matter here. */
typedef void any_function(void);
any_function HEAP_JIT_HOOKS(JIT) HEAP_BUNDLED_HOOKS(BUNDLED) end_of_hooks;

static any_function *const hooks[] = { HEAP_JIT_HOOKS(JIT) HEAP_BUNDLED_HOOKS(BUNDLED) };

static struct mtectl_patch *patch_of(enum heap_hook hook)
{
	return &heap.optional_patches[hook - HEAP_FIRST_OPTIONAL];
}

/* A hook is free again once its library has been unloaded. */
static bool is_in_use(int memory, enum heap_hook hook)
{
	const struct mtectl_patch *patch = patch_of(hook);
	uint32_t instruction;

	return patch->address &&
	       pread(memory, &instruction, sizeof(instruction), (off_t)patch->address) > 0 &&
	       instruction == patch->replacement;
}

/* Downwards only, because above a program lies its break. */
static uintptr_t map_veneers(uintptr_t near, size_t size)
{
	for (uintptr_t distance = SEARCH_STEP;
	     distance < SEARCH_REACH && distance + SEARCH_STEP < near; distance += SEARCH_STEP) {
		void *address = (void *)((near & -SEARCH_STEP) - distance);

		if (mmap(address, size, PROT_READ | PROT_EXEC,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == address)
			return (uintptr_t)address;
	}
	return 0;
}

static bool write_code(int memory, uintptr_t address, const void *code, size_t size)
{
	return pwrite(memory, code, size, (off_t)address) == (ssize_t)size;
}

/* The file may have been replaced since it was loaded, and a function may have a breakpoint. */
static bool is_as_in_file(int memory, const struct function_entry *function)
{
	uint32_t code[2];

	return pread(memory, code, sizeof(code), (off_t)function->address) == sizeof(code) &&
	       !memcmp(code, function->code, function_entry_known(function));
}

static bool prepare(int memory, const struct function_entry *functions, struct veneer *veneers)
{
	uintptr_t address = 0;

	for (size_t hook = HEAP_FIRST_OPTIONAL; hook < HEAP_HOOK_COUNT; hook++) {
		if (!functions[hook].address)
			continue;
		if (is_in_use(memory, hook) || !is_as_in_file(memory, &functions[hook]))
			return false;
		if (!address)
			address = map_veneers(functions[hook].address,
					      HEAP_HOOK_COUNT * sizeof(veneers->code));
		if (!address ||
		    veneer_build(&functions[hook], address,
				 (uintptr_t)hooks[hook - HEAP_FIRST_OPTIONAL], &veneers[hook]) ||
		    !write_code(memory, address, veneers[hook].code, sizeof(veneers->code)))
			return false;
		address += sizeof(veneers->code);
	}
	return true;
}

/* The hooks' order makes it safe to stop at any point. */
static bool apply(int memory, const struct veneer *veneers)
{
	size_t hook;

	for (hook = HEAP_FIRST_OPTIONAL; hook < HEAP_HOOK_COUNT; hook++) {
		if (veneers[hook].original) {
			heap.next[hook] = veneers[hook].original;
			*patch_of(hook) = veneers[hook].patch;
		}
	}
	for (hook = HEAP_FIRST_OPTIONAL; hook < HEAP_HOOK_COUNT; hook++)
		if (veneers[hook].original &&
		    !write_code(memory, patch_of(hook)->address, &patch_of(hook)->replacement,
				sizeof(uint32_t)))
			return false;
	return true;
}

/* An object may be examined twice. Its hooks are patched in all together or not at all. */
static bool is_patched(int memory, const struct function_entry *functions)
{
	for (size_t hook = HEAP_FIRST_OPTIONAL; hook < HEAP_HOOK_COUNT; hook++)
		if (functions[hook].address)
			return patch_of(hook)->address - functions[hook].address <
				       sizeof(functions->code) &&
			       is_in_use(memory, hook);
	return true;
}

bool patch_in(const struct optional_functions *functions)
{
	/* Too much for a small stack. The loader's lock, or the heap's start, keeps others out. */
	static struct veneer veneers[HEAP_HOOK_COUNT];
	int memory = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
	bool done;

	if (memory < 0)
		return false;
	memset(veneers, 0, sizeof(veneers));
	done = is_patched(memory, functions->entries) ||
	       (prepare(memory, functions->entries, veneers) && apply(memory, veneers));
	close(memory);
	return done;
}
