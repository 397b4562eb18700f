// SPDX-License-Identifier: MIT
/*
 * MySQL's MEM_ROOT, from 8.0 on. Its Alloc() is inline, but calls AllocSlow() whenever the current
 * block has no room, so a root is given no block. Roots move by value, so arenas have anchors.
 */
#include "adapters/table.h"
#include "inspect/shape.h"

struct mem_root {
	struct anchor *current; /* a block begins with the one before it, and its own end */
	char *free_start, *free_end;
	size_t block_size, first_block_size;
	size_t max_capacity, allocated_size;
	bool reports_capacity;
	void (*error_handler)(void);
	unsigned int psi_key;
};

/* What my_malloc() tells the performance schema, which also enforces connection_memory_limit. */
struct psi_memory_service {
	void *register_memory;
	unsigned int (*alloc)(unsigned int key, size_t size, uintptr_t *owner);
	void *realloc;
	unsigned int (*claim)(unsigned int key, size_t size, uintptr_t *owner, bool claim);
	void (*free)(unsigned int key, size_t size, uintptr_t owner);
};

#define ALLOC_BLOCK "_ZN8MEM_ROOT10AllocBlockEmm"
#define ALLOC_SLOW "_ZN8MEM_ROOT9AllocSlowEm"
#define CLAIM "_ZN8MEM_ROOT5ClaimEb"
#define CLEAR "_ZN8MEM_ROOT5ClearEv"
#define CLEAR_FOR_REUSE "_ZN8MEM_ROOT13ClearForReuseEv"
#define MAX_WRAPPER_BYTES 8192

static bool has_known_structures(const struct inspector *inspector)
{
	struct function_code allocate = shape_function(inspector, ALLOC_BLOCK);

	return shape_has_field(allocate, offsetof(struct mem_root, max_capacity), 8) &&
	       shape_has_field(allocate, offsetof(struct mem_root, allocated_size), 8) &&
	       shape_has_field(allocate, offsetof(struct mem_root, psi_key), 4) &&
	       shape_has_field(shape_function(inspector, CLEAR),
			       offsetof(struct mem_root, allocated_size), 8) &&
	       shape_has_field(shape_function(inspector, "_Z8my_claimPKvb"),
			       offsetof(struct psi_memory_service, claim), 8) &&
	       shape_has_field(shape_function(inspector, "_Z7my_freePv"),
			       offsetof(struct psi_memory_service, free), 8);
}

static enum adapter_verdict inspect(struct inspector *inspector)
{
	/* In the order of patching: those that would meet an anchor come first. */
	static const char *const hooks[] = { "psi_memory_service", CLAIM, CLEAR, CLEAR_FOR_REUSE,
					     ALLOC_SLOW };
	struct function_code dispatch = shape_function_like(inspector, "_Z16dispatch_command");

	/* The clients and tools have roots too. */
	if (!elf_symbols_find(&inspector->exports, "mysqld_server_started"))
		return ADAPTER_ABSENT;
	/* Link-time optimisation copies these into their callers, which would free an anchor. */
	if (!has_known_structures(inspector) || !shape_calls(inspector, dispatch, CLEAR) ||
	    !shape_calls(inspector, dispatch, CLEAR_FOR_REUSE))
		return ADAPTER_MISFIT;

	shape_add_wrappers(inspector, ALLOC_BLOCK, "_Z11memdup_rootP8MEM_ROOTPKvm",
			   MAX_WRAPPER_BYTES);
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		if (!inspector_add(inspector, "", hooks[i]))
			return ADAPTER_MISFIT;
	return ADAPTER_FITS;
}

const struct adapter mysql_adapter = {
	.name = "MySQL",
	.role = ADAPTER_SERVER,
	.symbols = NAMES(ALLOC_SLOW),
	.inspect = inspect,
	.programs = NAMES("mysqld"),
	.own_memory = "InnoDB buffer pool and memory roots",
	.other_memory = "InnoDB buffer pool and heaps",
	.own_memory_is_in_small_blocks = true,
};

#ifdef IN_HEAP
#include "adapters/pools.h"

/* An anchor's words: a block's end, and then what my_malloc() would keep in its header. */
enum {
	ANCHOR_END,
	ANCHOR_PSI_KEY,
	ANCHOR_PSI_OWNER,
};

enum {
	NEXT_psi_memory_service = POOL_SLOTS,
	NEXT_claim_root,
	NEXT_clear_root,
	NEXT_clear_for_reuse,
	NEXT_alloc_slow,
	NEXT__ZN8MEM_ROOT5ClaimEb = NEXT_claim_root,
	NEXT__ZN8MEM_ROOT5ClearEv = NEXT_clear_root,
	NEXT__ZN8MEM_ROOT13ClearForReuseEv = NEXT_clear_for_reuse,
	NEXT__ZN8MEM_ROOT9AllocSlowEm = NEXT_alloc_slow,
};

void claim_root(struct mem_root *root, bool claim);
void clear_root(struct mem_root *root);
void clear_for_reuse(struct mem_root *root);
void *alloc_slow(struct mem_root *root, size_t size);

REFERENCE(psi_memory_service);

static const struct object_kind kind = { "MySQL", "MEM_ROOT object", "root", 0 };

static const struct psi_memory_service *service(const uintptr_t *next)
{
	return *(const struct psi_memory_service **)next[NEXT_psi_memory_service];
}

/* The arena counts as one allocation. Its private word is the size that has been counted. */
static void account(struct anchor *anchor, unsigned int key, size_t bytes, const uintptr_t *next)
{
	struct object_arena *arena = anchor_arena(anchor);
	uintptr_t *words = anchor->words;
	size_t counted = arena->private;

	if (bytes == counted)
		return;
	arena->private = bytes;
	if (counted)
		service(next)->free(words[ANCHOR_PSI_KEY], counted, words[ANCHOR_PSI_OWNER]);
	if (bytes)
		words[ANCHOR_PSI_KEY] = service(next)->alloc(key, bytes, &words[ANCHOR_PSI_OWNER]);
}

/* A real block stays the current one, since free_start and free_end may point into it. */
static struct anchor **anchor_place(struct mem_root *root)
{
	return root->current && !is_anchor(root->current, ANCHOR_END) ? &root->current->next :
									&root->current;
}

/* At its capacity the root is the server's again, to fail or to raise an error as it sees fit. */
static bool has_capacity(const struct mem_root *root, size_t size)
{
	return !root->max_capacity || (root->allocated_size <= root->max_capacity &&
				       size <= root->max_capacity - root->allocated_size);
}

static NOINLINE void *allocate_slowly(struct mem_root *root, size_t size, const uintptr_t *next)
{
	struct anchor **place = anchor_place(root), *anchor = NULL;
	void *object;

	if (objects_are_enabled() && has_capacity(root, size))
		anchor = is_anchor(*place, ANCHOR_END) ? *place : anchor_new(&kind, place);
	object = anchor ? object_allocate(anchor_arena(anchor), size, POOL_CALLER()) : NULL;
	if (!object)
		return NEXT(alloc_slow)(root, size);
	root->allocated_size += size;
	account(anchor, root->psi_key, anchor_arena(anchor)->bytes, next);
	return object;
}

/* allocated_size leaves out our headers, which would make the optimiser give up sooner. */
static void *hook_alloc_slow(struct mem_root *root, size_t size, const uintptr_t *next)
{
	void *object = NULL;

	if (likely(objects_are_enabled() && is_anchor(root->current, ANCHOR_END) &&
		   has_capacity(root, size)))
		object = object_try_allocate(anchor_arena(root->current), size, POOL_CALLER());
	if (unlikely(!object))
		return allocate_slowly(root, size, next);
	root->allocated_size += size;
	return object;
}
DEFINE_HOOK(_ZN8MEM_ROOT9AllocSlowEm, hook_alloc_slow, 2);

/* The root may be one of its own objects, and so is not touched afterwards. */
MTECTL_INLINE void clear(struct mem_root *root, struct anchor *anchors, const uintptr_t *next)
{
	/* The server leaves this alone in a root without blocks. */
	if (anchors)
		root->allocated_size = 0;
	NEXT(clear_root)(root);
	while (anchors) {
		struct anchor *anchor = anchors;

		anchors = anchor->next;
		account(anchor, 0, 0, next);
		object_arena_delete(anchor_arena(anchor), POOL_CALLER());
	}
}

static void hook_clear_root(struct mem_root *root, const uintptr_t *next)
{
	clear(root, anchors_take(&root->current, ANCHOR_END), next);
}
DEFINE_HOOK(_ZN8MEM_ROOT5ClearEv, hook_clear_root, 1);

/* Keeps an arena in place of a block, which Alloc() would go on carving up unseen. */
static void hook_clear_for_reuse(struct mem_root *root, const uintptr_t *next)
{
	struct anchor *kept = anchors_take(&root->current, ANCHOR_END);

	if (!kept && !objects_are_enabled()) {
		NEXT(clear_for_reuse)(root);
		return;
	}
	if (!kept || !objects_are_enabled()) {
		clear(root, kept, next);
		return;
	}
	clear(root, kept->next, next);
	root->allocated_size = 0;
	anchor_insert(&root->current, kept);
	account(kept, 0, 0, next);
	object_arena_reset(anchor_arena(kept), POOL_CALLER());
}
DEFINE_HOOK(_ZN8MEM_ROOT13ClearForReuseEv, hook_clear_for_reuse, 1);

/* Hands the root's memory to this thread's account, or gives it up. */
static void hook_claim_root(struct mem_root *root, bool claim, const uintptr_t *next)
{
	struct anchor *anchors = anchors_take(&root->current, ANCHOR_END);

	NEXT(claim_root)(root, claim);
	while (anchors) {
		struct anchor *anchor = anchors;
		size_t counted = anchor_arena(anchor)->private;
		uintptr_t *words = anchor->words;

		anchors = anchor->next;
		anchor_insert(anchor_place(root), anchor);
		if (counted)
			words[ANCHOR_PSI_KEY] = service(next)->claim(
				words[ANCHOR_PSI_KEY], counted, &words[ANCHOR_PSI_OWNER], claim);
	}
}
DEFINE_HOOK(_ZN8MEM_ROOT5ClaimEb, hook_claim_root, 2);
#endif
