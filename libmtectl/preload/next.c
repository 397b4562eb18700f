// SPDX-License-Identifier: MIT
/* Finds the functions that the preloaded heap's exports hide: those of the next allocator. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>

#include "inspect/veneer.h"
#include "preload/preload.h"

/* musl lacks it, and must be able to load this library all the same. */
#pragma weak dladdr1

/* No export takes more than six arguments, or any that is not in a general register. */
typedef uintptr_t any_function(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,
			       uintptr_t f);

/* The slots of these hooks follow each other, from that of free(). */
static const char *const names[COMMON_SLOTS] = { [NEXT_free] = HEAP_BLOCK_HOOKS(HOOK_NAME) };

bool preload_owns_operators;

struct search {
	const void *address;
	const void *found;
};

static int search_object(struct dl_phdr_info *object, size_t size, void *data)
{
	struct search *search = data;

	for (const Elf64_Phdr *segment = object->dlpi_phdr;
	     segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
		if (segment->p_type == PT_LOAD &&
		    (uintptr_t)search->address - object->dlpi_addr - segment->p_vaddr <
			    segment->p_memsz)
			search->found = object->dlpi_phdr;
	return !!search->found;
}

/* Something unique to the object that has @address, or NULL. dladdr() is far slower. */
static const void *object_of(const void *address)
{
	struct search search = { address, NULL };

	dl_iterate_phdr(search_object, &search);
	return search.found;
}

bool next_is_bypassed(void)
{
	void *winner = dlsym(RTLD_DEFAULT, "free");
	const Elf64_Sym *symbol = NULL;
	Dl_info info;

	if (object_of(winner) == object_of(&heap))
		return false;
	/* A program that is not position independent has a stub that leads to us. */
	return !dladdr1(winner, &info, (void **)&symbol, RTLD_DL_SYMENT) || !symbol ||
	       symbol->st_shndx != SHN_UNDEF;
}

/* A library that was loaded later, and not globally, can bring the first C++ runtime. */
static void *find_for_caller(const char *name, const void *caller)
{
	void *object, *found;
	Dl_info info;

	if (!caller || !dladdr(caller, &info))
		return NULL;
	/* The handle is kept, so that the function stays loaded. */
	object = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	found = object ? dlsym(object, name) : NULL;
	return object_of(found) == object_of(&heap) ? NULL : found;
}

/* A function that we have patched would only lead back to its hook. */
static uintptr_t past_patch(const uint32_t *function, enum hook_slot slot)
{
	for (const uint32_t *at = function; at < function + 2; at++) {
		uint64_t destination = instruction_destination(*at, (uintptr_t)at);

		for (size_t i = 0; destination && i < HEAP_PATCH_SETS; i++) {
			const struct heap_patch_set *set = (void *)heap_patch_sets[i];

			if (set && destination - (uintptr_t)set < set->mapping_size)
				return ((const uintptr_t *)(set + 1))[slot];
		}
		if (destination)
			break;
	}
	return (uintptr_t)function;
}

/* Returns the definition, or NULL if none is found and @caller is NULL. */
static void *resolve(enum hook_slot slot, const void *caller)
{
	int saved_errno = errno;
	void *found = dlsym(RTLD_NEXT, names[slot]);

	if (found) {
		preload_next[slot] = past_patch(found, slot);
		return found;
	}
	found = fallback_for(slot);
	if (!found && caller)
		found = find_for_caller(names[slot], caller) ?: fallback_operator(slot);
	if (found)
		preload_next[slot] = (uintptr_t)found;
	dlerror();
	errno = saved_errno;
	return found;
}

/* dlsym() frees its last error, so free() must be known before the next allocator makes a block. */
static void resolve_early(enum hook_slot slot, const void *caller)
{
	if (slot != NEXT_free)
		resolve(NEXT_free, NULL);
	resolve(slot, caller);
}

/* Each slot starts with one of these, for calls that come before our constructor. */
#define DEFINE_RESOLVER(name)                                                               \
	static uintptr_t resolve_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, \
					uintptr_t e, uintptr_t f)                           \
	{                                                                                   \
		resolve_early(NEXT_##name, __builtin_return_address(0));                    \
		return ((any_function *)preload_next[NEXT_##name])(a, b, c, d, e, f);       \
	}
#define RESOLVER(name) (uintptr_t)resolve_##name,

HEAP_BLOCK_HOOKS(DEFINE_RESOLVER)

uintptr_t preload_next[COMMON_SLOTS] = { [NEXT_free] = HEAP_BLOCK_HOOKS(RESOLVER) };

/* Then they all come down to malloc() and free(), and may as well be served directly. */
static bool has_only_runtime_operators(void *const *found)
{
	/* clang-format off */
	static const enum hook_slot operators[] = {
		HEAP_NEW_OPERATORS(HOOK_SLOT) HEAP_ALIGNED_NEW_OPERATORS(HOOK_SLOT)
		HEAP_DELETE_OPERATORS(HOOK_SLOT)
	};
	/* clang-format on */
	void *runtime = found[NEXT__Znwm] ? dlsym(RTLD_NEXT, "_ZSt15get_new_handlerv") : NULL;

	if (!runtime)
		return false;
	for (size_t i = 0; i < sizeof(operators) / sizeof(operators[0]); i++)
		if (object_of(dlsym(RTLD_DEFAULT, names[operators[i]])) != object_of(&heap) ||
		    object_of(found[operators[i]]) != object_of(runtime))
			return false;
	return true;
}

void next_resolve_all(void)
{
	void *found[COMMON_SLOTS];

	for (enum hook_slot slot = 0; slot < COMMON_SLOTS; slot++)
		found[slot] = names[slot] ? resolve(slot, NULL) : NULL;
	preload_owns_operators = object_of(found[NEXT__Znwm]) == object_of(found[NEXT_malloc]) ||
				 has_only_runtime_operators(found);
	dlerror();
}
