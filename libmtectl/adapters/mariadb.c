// SPDX-License-Identifier: MIT
/* MariaDB's MEM_ROOT, from 10.5 on. The server copies roots by value, so arenas have anchors. */
#include "adapters/table.h"
#include "inspect/shape.h"

/* USED_MEM. */
struct root_block {
	struct root_block *next;
	size_t left, size;
};

struct mem_root {
	struct root_block *free;
	struct anchor *used; /* the blocks that are full */
	struct root_block *preallocated;
	size_t min_malloc, block_size;
	uint32_t block_count;
	/* Without flags, the first of these has 32 bits, and block_size has THREAD_SPECIFIC. */
	uint16_t first_block_usage, flags;
};

#define THREAD_SPECIFIC 1

#define ADRP 0x90000000U
#define ADRP_MASK 0x9f000000U
/* str xT, [xN, #offset] */
#define STORE 0xf9000000U
#define STORE_MASK 0xffc00000U
/* orr xD, xN, #1 */
#define SET_LOW_BIT 0xb2400000U
#define WITHOUT_REGISTERS 0xfffffc00U
#define MAX_WRAPPER_BYTES 8192

/* The variable that has the function by which my_malloc() accounts, or 0. 10.5 does not export it. */
static uint64_t find_accounting(const struct inspector *inspector)
{
	const Elf64_Sym *symbol = elf_symbols_find(&inspector->exports, "update_malloc_size");
	struct function_code setter = shape_function(inspector, "set_malloc_size_cb");
	const uint32_t *store = shape_find(setter, STORE_MASK, STORE), *page;

	if (symbol)
		return symbol->st_value;
	page = store ? shape_find(setter, ADRP_MASK | 31, ADRP | (*store >> 5 & 31)) : NULL;
	/* After a load, the page would be that of the GOT. */
	if (!page || shape_find(setter, STORE_MASK, STORE | 1U << 22))
		return 0;
	return instruction_page(*page, setter.address + (page - setter.first) * sizeof(*page)) +
	       (*store >> 10 & 0xfff) * sizeof(uint64_t);
}

static bool has_known_lists(const struct inspector *inspector)
{
	struct function_code allocate = shape_function(inspector, "alloc_root");
	struct function_code release = shape_function(inspector, "free_root");

	return shape_has_field(allocate, offsetof(struct mem_root, min_malloc), 8) &&
	       shape_has_field(allocate, offsetof(struct mem_root, block_size), 8) &&
	       shape_has_field(allocate, offsetof(struct mem_root, block_count), 4) &&
	       shape_has_field(release, offsetof(struct mem_root, used), 8) &&
	       shape_has_field(release, offsetof(struct mem_root, preallocated), 8) &&
	       shape_calls(inspector, release, "my_free");
}

/*
 * Whatever frees blocks without a hook would free an anchor. That is a copy of free_root() from
 * link-time optimisation, or free_all_new_blocks() in a release where it does more than return.
 */
static bool frees_only_by_hooks(const struct inspector *inspector, struct function_code dispatch)
{
	return shape_calls(inspector, dispatch, "free_root") &&
	       shape_calls(inspector, shape_function_like(inspector, "_Z14free_tmp_tableP3THD"),
			   "free_root") &&
	       !shape_has_field(shape_function(inspector, "free_all_new_blocks"),
				offsetof(struct root_block, next), 8);
}

static enum adapter_verdict inspect(struct inspector *inspector)
{
	struct function_code dispatch = shape_function_like(inspector, "_Z16dispatch_command");
	struct function_code init = shape_function(inspector, "init_alloc_root");
	struct function_code allocate = shape_function(inspector, "alloc_root");
	bool has_flags = shape_has_field(init, offsetof(struct mem_root, flags), 2);
	uint64_t accounting = find_accounting(inspector);

	/* The clients and tools have roots too. */
	if (!elf_symbols_find(&inspector->exports, "mysqld_server_started"))
		return ADAPTER_ABSENT;
	if (!accounting || !has_known_lists(inspector) ||
	    !frees_only_by_hooks(inspector, dispatch) ||
	    !shape_has_field(allocate, offsetof(struct mem_root, first_block_usage),
			     has_flags ? 2 : 4) ||
	    (!has_flags && !shape_find(init, WITHOUT_REGISTERS, SET_LOW_BIT)))
		return ADAPTER_MISFIT;

	shape_add_wrappers(inspector, "init_alloc_root", "safe_lexcstrdup_root", MAX_WRAPPER_BYTES);
	inspector_add_at(inspector, "update_malloc_size", accounting, 0);
	inspector_add_value(inspector, "root_has_flags", has_flags);
	/* Those that end objects come first. Only later releases have savepoints. */
	inspector_add(inspector, "", "root_free_to_savepoint");
	inspector_add(inspector, "", "free_root");
	inspector_add(inspector, "", "alloc_root");
	return ADAPTER_FITS;
}

const struct adapter mariadb_adapter = {
	.name = "MariaDB",
	.role = ADAPTER_SERVER,
	.symbols = NAMES("init_alloc_root"),
	.inspect = inspect,
	.allocator_functions =
		NAMES("alloc_root", "multi_alloc_root", "free_root", "root_free_to_savepoint",
		      "strdup_root", "strmake_root", "memdup_root", "safe_lexcstrdup_root",
		      "lex_string_casedn_root"),
	.programs = NAMES("mariadbd"),
	.own_memory = "InnoDB buffer pool and memory roots",
	.other_memory = "InnoDB buffer pool and heaps",
	.own_memory_is_in_small_blocks = true,
};

#ifdef IN_HEAP
#include "adapters/pools.h"

/* free_root()'s flags. */
#define KEEP_PREALLOCATED 1
#define MARK_BLOCKS_FREE 2

/* An anchor's words: those of struct root_block, and then one of ours. */
enum {
	ANCHOR_LEFT,
	ANCHOR_SIZE,
	ANCHOR_IS_THREAD_SPECIFIC,
};

enum {
	NEXT_update_malloc_size = POOL_SLOTS,
	NEXT_root_has_flags,
	NEXT_root_free_to_savepoint,
	NEXT_free_root,
	NEXT_alloc_root,
};

/* MEM_ROOT_SAVEPOINT. Making one sets the root's full blocks aside, and so its anchors. */
struct savepoint {
	struct mem_root *root;
};

typedef void (*accounting_fn)(long long bytes, char is_thread_specific);

void *alloc_root(struct mem_root *root, size_t size);
void free_root(struct mem_root *root, unsigned long flags);
void root_free_to_savepoint(const struct savepoint *savepoint);

REFERENCE(update_malloc_size);
REFERENCE(root_has_flags);

static const struct object_kind kind = { "MariaDB", "MEM_ROOT object", "root", 0 };

/*
 * Counts @bytes for the arena in Memory_used and against max_session_mem_used. Its private word is
 * what has been counted. At the limit, the server allocates its message from the same root.
 */
static void account(struct anchor *anchor, size_t bytes, const uintptr_t *next)
{
	struct object_arena *arena = anchor_arena(anchor);
	accounting_fn update = *(accounting_fn *)next[NEXT_update_malloc_size];
	long long change = (long long)(bytes - arena->private);

	arena->private = bytes;
	if (change && update)
		update(change, (char)anchor->words[ANCHOR_IS_THREAD_SPECIFIC]);
}

/* NULL also for a root with other flags: the server makes its pages read-only. */
static struct anchor *first_anchor(struct mem_root *root, const uintptr_t *next)
{
	size_t flags = next[NEXT_root_has_flags] ? root->flags : root->block_size & THREAD_SPECIFIC;
	struct anchor *anchor;

	if (is_anchor(root->used, ANCHOR_SIZE))
		return root->used;
	anchor = flags & ~THREAD_SPECIFIC ? NULL : anchor_new(&kind, &root->used);
	if (anchor)
		anchor->words[ANCHOR_IS_THREAD_SPECIFIC] = flags;
	return anchor;
}

static NOINLINE void *allocate_slowly(struct mem_root *root, size_t size, const uintptr_t *next)
{
	struct anchor *anchor = objects_are_enabled() ? first_anchor(root, next) : NULL;
	size_t bytes, counted = root->preallocated ? root->preallocated->size : 0;
	void *object = anchor ? object_allocate(anchor_arena(anchor), size, POOL_CALLER()) : NULL;

	if (!object)
		return NEXT(alloc_root)(root, size);
	/* The server has counted the block that the first objects would have been in. */
	bytes = anchor_arena(anchor)->bytes;
	account(anchor, bytes - min_size(bytes, counted), next);
	return object;
}

static void *hook_alloc_root(struct mem_root *root, size_t size, const uintptr_t *next)
{
	void *object = NULL;

	if (likely(objects_are_enabled() && is_anchor(root->used, ANCHOR_SIZE)))
		object = object_try_allocate(anchor_arena(root->used), size, POOL_CALLER());
	return object ?: allocate_slowly(root, size, next);
}
HOOK(alloc_root, 2);

MTECTL_INLINE void delete_arenas(struct anchor *anchors, const uintptr_t *next)
{
	while (anchors) {
		struct anchor *anchor = anchors;

		anchors = anchor->next;
		account(anchor, 0, next);
		object_arena_delete(anchor_arena(anchor), POOL_CALLER());
	}
}

/* A root keeps an arena only where it would keep a block, since only then must it be freed again. */
static void hook_free_root(struct mem_root *root, unsigned long flags, const uintptr_t *next)
{
	struct anchor *anchors = anchors_take(&root->used, ANCHOR_SIZE), *kept = anchors;

	NEXT(free_root)(root, flags);
	if (kept &&
	    (flags & MARK_BLOCKS_FREE || (flags & KEEP_PREALLOCATED && root->preallocated))) {
		anchors = kept->next;
		anchor_insert(&root->used, kept);
		object_arena_reset(anchor_arena(kept), POOL_CALLER());
		account(kept, 0, next);
	}
	delete_arenas(anchors, next);
}
HOOK(free_root, 2);

static void hook_root_free_to_savepoint(const struct savepoint *savepoint, const uintptr_t *next)
{
	struct anchor *anchors = anchors_take(&savepoint->root->used, ANCHOR_SIZE);

	NEXT(root_free_to_savepoint)(savepoint);
	delete_arenas(anchors, next);
}
HOOK(root_free_to_savepoint, 1);
#endif
