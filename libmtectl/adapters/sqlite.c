// SPDX-License-Identifier: MIT
/*
 * SQLite, which serves each connection's small objects from a buffer, the lookaside. Where the
 * library's own functions call each other by name, as in Debian's, an arena takes that place. A copy
 * that is built into a program may have them inlined, so there the lookaside is only turned off, and
 * its objects become blocks.
 */
#include <string.h>
#include <sys/param.h>

#include "adapters/table.h"
#include "inspect/shape.h"

#define ALLOCATOR "sqlite3DbMallocRawNN"
/* How far into that function its slots' small size, 128, is compared with the size asked for. */
#define SHAPE_WORDS 24
/* All of SQLite's code takes less than this. */
#define CODE_REACH (2 << 20)
#define CMP_X1_128 0xf102003f

static bool is_landing_pad(uint32_t instruction)
{
	return instruction == 0xd503245f;
}

/*
 * The allocator begins by comparing db->lookaside.sz, of 16 bits, with the size, and goes on to
 * test the 32 bits of bDisable just before it. Returns the offset of sz, or 0.
 */
static uint32_t slot_size_offset(const uint32_t *code)
{
	struct function_code start = { .first = code, .end = code + SHAPE_WORDS };
	uint32_t load = code[is_landing_pad(*code)],
		 offset = (load >> 10 & 0xfff) * sizeof(uint16_t);

	/* LDRH from x0, and LDR of a word from x0. */
	if ((load & 0xffc003e0) != 0x79400000 || offset < sizeof(uint32_t) ||
	    offset % sizeof(uint32_t) ||
	    !shape_find(start, 0xffffffe0, 0xb9400000 | (offset / sizeof(uint32_t) - 1) << 10) ||
	    !shape_find(start, UINT32_MAX, CMP_X1_128))
		return 0;
	return offset;
}

/* If even this tiny function is called through the PLT, the compiler has inlined no exported one. */
static bool has_separate_functions(const struct inspector *inspector)
{
	struct function_code caller = shape_function(inspector, "sqlite3DbMallocZero");
	uint64_t callee = shape_function(inspector, "sqlite3DbMallocRaw").address;
	const uint32_t *call = shape_find(caller, 0xfc000000, 0x94000000);
	uint64_t stub;

	if (!call || !callee)
		return false;
	stub = instruction_destination(*call & INT32_MAX,
				       caller.address + (call - caller.first) * sizeof(*call));
	return stub != callee &&
	       elf_view_destination(inspector->view, &inspector->exports, stub) == callee &&
	       shape_calls(inspector, shape_function(inspector, "sqlite3DbFreeNN"), "sqlite3_free");
}

static enum adapter_verdict inspect_library(struct inspector *inspector, uint32_t offset)
{
	static const char *const hooks[] = { "sqlite3_free", "sqlite3DbMallocSize",
					     "sqlite3DbRealloc", ALLOCATOR };

	inspector_add_value(inspector, "sqlite_slot_size", offset);
	shape_add_wrappers(inspector, "sqlite3DbMallocRaw", "sqlite3DbSpanDup", 2048);
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		if (!inspector_add(inspector, "", hooks[i]))
			return ADAPTER_MISFIT;
	return ADAPTER_FITS;
}

static bool is_called(struct function_code text, uint64_t address)
{
	for (const uint32_t *at = text.first; at < text.end; at++)
		if (*at >> 26 == 0x25 &&
		    instruction_destination(*at & INT32_MAX,
					    text.address + (at - text.first) * sizeof(*at)) ==
			    address)
			return true;
	return false;
}

/* Without a symbol, the allocator is the only function with its shape near SQLite's other code. */
static uint64_t find_allocator(const struct elf_view *view, uint64_t near)
{
	struct function_code text = {};
	uint64_t found = 0;

	for (const Elf64_Shdr *section = view->sections;
	     section < view->sections + view->section_count; section++) {
		if (section->sh_flags & SHF_EXECINSTR &&
		    near - section->sh_addr < section->sh_size) {
			uint64_t size;

			text.address = near - MIN(near - section->sh_addr, CODE_REACH);
			size = MIN(section->sh_addr + section->sh_size, near + CODE_REACH) -
			       text.address;
			text.first = elf_view_code_at(view, text.address, size);
			text.end = text.first ? text.first + size / sizeof(uint32_t) : NULL;
		}
	}
	for (const uint32_t *at = text.first; text.end - at >= SHAPE_WORDS; at++) {
		uint64_t address = text.address + (at - text.first) * sizeof(*at);

		if (!slot_size_offset(at) || !is_called(text, address))
			continue;
		if (found)
			return 0;
		found = address;
	}
	return found;
}

static uint64_t address_of(const struct inspector *inspector, const char *name)
{
	struct elf_symbols all = elf_view_symbols(inspector->view, SHT_SYMTAB);
	const Elf64_Sym *symbol =
		elf_symbols_find(&inspector->exports, name) ?: elf_symbols_find(&all, name);

	return symbol && elf_symbol_is_function(symbol) ? symbol->st_value : 0;
}

static bool has_omit_option(const void *piece, size_t size, const void *unused)
{
	static const char option[] = "OMIT_LOOKASIDE";

	return memmem(piece, size, option, sizeof(option));
}

static enum adapter_verdict inspect(struct inspector *inspector)
{
	uint64_t near = address_of(inspector, "sqlite3_prepare_v2") ?:
				address_of(inspector, "sqlite3_libversion");
	uint64_t allocator = address_of(inspector, ALLOCATOR);
	const uint32_t *code;
	uint32_t offset;

	/* Extensions define names like SQLite's, too. */
	if (!near)
		return ADAPTER_ABSENT;
	allocator = allocator ?: find_allocator(inspector->view, near);
	code = allocator ?
		       elf_view_code_at(inspector->view, allocator, SHAPE_WORDS * sizeof(*code)) :
		       NULL;
	offset = code ? slot_size_offset(code) : 0;
	if (!offset)
		return elf_view_search(inspector->view, false, has_omit_option, NULL) ?
			       ADAPTER_ABSENT :
			       ADAPTER_MISFIT;
	if (has_separate_functions(inspector))
		return inspect_library(inspector, offset);
	inspector_add_value(inspector, "sqlite_slot_size", offset);
	inspector_add_at(inspector, "sqlite_built_in", allocator, SHAPE_WORDS * sizeof(*code));
	return ADAPTER_FITS;
}

const struct adapter sqlite_adapter = {
	.name = "SQLite",
	.role = ADAPTER_SERVER,
	.symbols = NAMES("sqlite3_prepare_v2", "sqlite3_libversion"),
	.inspect = inspect,
	.allocator_functions =
		NAMES("sqlite3DbMallocRaw", "sqlite3DbMallocZero", "sqlite3DbRealloc",
		      "sqlite3DbReallocOrFree", "sqlite3DbStrDup", "sqlite3DbStrNDup",
		      "sqlite3DbFree", "sqlite3DbFreeNN", "sqlite3DbNNFreeNN"),
};

#ifdef IN_HEAP
#include "adapters/pools.h"

/* Like the lookaside, the arena is no part of SQLite's memory limits, and so has one of its own. */
#define ARENA_LIMIT (256 << 10)

enum {
	NEXT_sqlite_slot_size = POOL_SLOTS,
	NEXT_sqlite3_free,
	NEXT_sqlite3DbMallocSize,
	NEXT_sqlite3DbRealloc,
	NEXT_sqlite3DbMallocRawNN,
	NEXT_sqlite_built_in,
};

struct sqlite3;

void sqlite3_free(void *pointer);
int sqlite3DbMallocSize(struct sqlite3 *db, const void *pointer);
void *sqlite3DbRealloc(struct sqlite3 *db, void *pointer, size_t size);
void *sqlite3DbMallocRawNN(struct sqlite3 *db, size_t size);
void *sqlite_built_in(struct sqlite3 *db, size_t size);

/* The start of a connection's struct Lookaside. The size is 0 whenever the count is not. */
struct lookaside {
	uint32_t disable_count;
	uint16_t slot_size;
};

static const struct object_kind kind = { "lookaside", "SQLite object", "connection", 0 };

static struct lookaside *lookaside_of(struct sqlite3 *db, const uintptr_t *next)
{
	return (struct lookaside *)((char *)db + next[NEXT_sqlite_slot_size] -
				    offsetof(struct lookaside, slot_size));
}

/* SQLite frees what may be from the lookaside only through its connection, and under its mutex. */
static bool belongs_in_arena(struct sqlite3 *db, size_t size, const uintptr_t *next)
{
	return size - 1 < min_size(lookaside_of(db, next)->slot_size, OBJECT_MAX_SHARED) &&
	       objects_are_enabled();
}

static NOINLINE struct object_arena *new_arena(struct sqlite3 *db)
{
	struct object_arena *arena = object_arena_new(&kind, db, NULL, NULL);

	if (arena)
		arena->max_bytes = ARENA_LIMIT;
	return arena;
}

/* A failure disables the lookaside, and the size must then stay 0. */
static NOINLINE void *allocate_block(struct sqlite3 *db, size_t size, const uintptr_t *next)
{
	struct lookaside *lookaside = lookaside_of(db, next);
	uint16_t slot_size = lookaside->slot_size;
	void *block;

	lookaside->slot_size = 0;
	block = NEXT(sqlite3DbMallocRawNN)(db, size);
	if (!lookaside->disable_count)
		lookaside->slot_size = slot_size;
	return block;
}

static NOINLINE void *allocate_object(struct sqlite3 *db, size_t size, const uintptr_t *next)
{
	struct object_arena *arena = object_arena_find(db) ?: new_arena(db);
	void *object = arena && size <= OBJECT_MAX_SHARED ?
			       object_allocate(arena, size, POOL_CALLER()) :
			       NULL;

	return object ?: allocate_block(db, size, next);
}

static void *hook_sqlite3DbMallocRawNN(struct sqlite3 *db, size_t size, const uintptr_t *next)
{
	struct object_arena *arena;
	void *object;

	if (size - 1 >= lookaside_of(db, next)->slot_size || !objects_are_enabled())
		return NEXT(sqlite3DbMallocRawNN)(db, size);
	arena = object_arena_peek(db);
	object = arena ? object_try_allocate(arena, size, POOL_CALLER()) : NULL;
	return object ?: allocate_object(db, size, next);
}
HOOK(sqlite3DbMallocRawNN, 2);

static NOINLINE void free_object(void *object, const uintptr_t *next)
{
	object_free(object, POOL_CALLER());
}

static NOINLINE void free_connection(void *db, const uintptr_t *next)
{
	struct object_arena *arena = object_arena_find(db);

	if (arena && arena->kind == &kind)
		object_arena_delete(arena, POOL_CALLER());
	NEXT(sqlite3_free)(db);
}

/* Whatever lies outside the lookaside comes here, and in the end the connection itself. */
static void hook_sqlite3_free(void *pointer, const uintptr_t *next)
{
	if (object_is_small(pointer)) {
		if (!object_try_free(pointer, (uintptr_t)__builtin_return_address(0)))
			free_object(pointer, next);
	} else if (pointer && *arena_bucket(pointer)) {
		free_connection(pointer, next);
	} else {
		NEXT(sqlite3_free)(pointer);
	}
}
HOOK(sqlite3_free, 1);

static int hook_sqlite3DbMallocSize(struct sqlite3 *db, const void *pointer, const uintptr_t *next)
{
	return object_is_small(pointer) ? (int)object_size(pointer) :
					  NEXT(sqlite3DbMallocSize)(db, pointer);
}
HOOK(sqlite3DbMallocSize, 2);

static NOINLINE void *resize_object(struct sqlite3 *db, void *object, size_t size,
				    const uintptr_t *next)
{
	size_t old_size = object_size(object);
	void *moved = old_size && belongs_in_arena(db, size, next) ?
			      object_resize(object, size, POOL_CALLER()) :
			      NULL;

	if (moved)
		return moved;
	moved = objects_are_enabled() ? allocate_block(db, size, next) :
					NEXT(sqlite3DbMallocRawNN)(db, size);
	/* Audit mode may have let a stale pointer through, and there is then nothing to copy. */
	if (moved && old_size) {
		copy_bytes(moved, object, min_size(size, old_size));
		object_free(object, POOL_CALLER());
	}
	return moved;
}

static void *hook_sqlite3DbRealloc(struct sqlite3 *db, void *pointer, size_t size,
				   const uintptr_t *next)
{
	if (object_is_small(pointer))
		return resize_object(db, pointer, size, next);
	return NEXT(sqlite3DbRealloc)(db, pointer, size);
}
HOOK(sqlite3DbRealloc, 3);

/* Does what SQLite does for a connection without a lookaside. That lasts until it is closed. */
static void *hook_sqlite_built_in(struct sqlite3 *db, size_t size, const uintptr_t *next)
{
	struct lookaside *lookaside = lookaside_of(db, next);

	if (lookaside->slot_size && objects_are_enabled()) {
		lookaside->disable_count++;
		lookaside->slot_size = 0;
	}
	return NEXT(sqlite_built_in)(db, size);
}
HOOK(sqlite_built_in, 2);
REFERENCE(sqlite_slot_size);
#endif
