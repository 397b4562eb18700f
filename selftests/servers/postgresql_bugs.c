// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A PostgreSQL extension with planted bugs, and with correct uses of memory contexts that an
 * adapter could break. It declares what it needs itself, so that one build suits every version.
 */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define FRAME __attribute__((__noipa__))
/* Not every version has these. */
#define OPTIONAL __attribute__((__weak__))
#define BLOCK_SIZE 8192
#define MCXT_ALLOC_HUGE 1
#define MCXT_ALLOC_NO_OOM 2

struct context;

/* FunctionCallInfoBaseData */
struct call {
	void *unused[4];
	struct {
		uintptr_t value;
		bool is_null;
	} arguments[];
};

/* Pg_magic_struct. Its fields have changed with the versions. */
struct magic {
	int length, version, max_arguments, max_keys, name_length, float8_by_value;
	char abi[32];
	const char *module_name, *module_version;
};

extern struct context *CurrentMemoryContext, *TopMemoryContext;

const char *GetConfigOption(const char *name, bool missing_ok, bool restrict_privileged);
struct context *AllocSetContextCreateInternal(struct context *parent, const char *name,
					      size_t min_size, size_t first_size, size_t max_size);
struct context *GenerationContextCreate(struct context *parent, const char *name, size_t min_size,
					size_t first_size, size_t max_size);
struct context *SlabContextCreate(struct context *parent, const char *name, size_t block_size,
				  size_t chunk_size);
OPTIONAL struct context *BumpContextCreate(struct context *parent, const char *name,
					   size_t min_size, size_t first_size, size_t max_size);
void MemoryContextReset(struct context *context);
void MemoryContextDelete(struct context *context);
bool MemoryContextIsEmpty(struct context *context);
size_t MemoryContextMemAllocated(struct context *context, bool recurse);
void *MemoryContextAlloc(struct context *context, size_t size);
void *MemoryContextAllocExtended(struct context *context, size_t size, int flags);
OPTIONAL void *MemoryContextAllocAligned(struct context *context, size_t size, size_t alignment,
					 int flags);
OPTIONAL struct context *GetMemoryChunkContext(void *chunk);
size_t GetMemoryChunkSpace(void *chunk);
void *palloc0(size_t size);
void *repalloc(void *chunk, size_t size);
void pfree(void *chunk);
char *psprintf(const char *format, ...);

const struct magic *Pg_magic_func(void);
const int *pg_finfo_plant(void);
uintptr_t plant(struct call *call);

const struct magic *Pg_magic_func(void)
{
	static struct magic magic = { 0, 0, 100, 32, 64, true, "PostgreSQL", NULL, NULL };
	const char *version = GetConfigOption("server_version_num", false, false);

	/* strtol() would need a newer libc than the older releases have. */
	magic.version = (version[0] - '0') * 1000 + (version[1] - '0') * 100;
	magic.length = magic.version < 1500 ? __builtin_offsetof(struct magic, abi) :
		       magic.version < 1800 ? __builtin_offsetof(struct magic, module_name) :
					      sizeof(magic);
	return &magic;
}

const int *pg_finfo_plant(void)
{
	static const int calling_convention = 1;

	return &calling_convention;
}

static struct context *make_context(const char *type, size_t size)
{
	struct context *parent = CurrentMemoryContext;

	if (!strcmp(type, "Generation"))
		return GenerationContextCreate(parent, "Rows", BLOCK_SIZE, BLOCK_SIZE, BLOCK_SIZE);
	if (!strcmp(type, "Slab"))
		return SlabContextCreate(parent, "Rows", BLOCK_SIZE + 2 * size, size);
	if (!strcmp(type, "Bump"))
		return BumpContextCreate(parent, "Rows", 0, BLOCK_SIZE, BLOCK_SIZE);
	return AllocSetContextCreateInternal(parent, "Rows", 0, BLOCK_SIZE, 1024UL * BLOCK_SIZE);
}

static FRAME char *make_row(struct context *context, size_t size)
{
	struct context *before = CurrentMemoryContext;
	char *row;

	CurrentMemoryContext = context;
	row = palloc0(size);
	CurrentMemoryContext = before;
	return row;
}

static FRAME void drop_row(char *row)
{
	pfree(row);
}

static FRAME void end_rows(struct context *context, bool for_good)
{
	if (for_good)
		MemoryContextDelete(context);
	else
		MemoryContextReset(context);
}

static FRAME void read_byte(const volatile char *byte)
{
	(void)*byte;
}

static void plant_bug(const char *bug, struct context *context, size_t size)
{
	char *row = make_row(context, size);

	if (!strcmp(bug, "past_end")) {
		read_byte(row + size + 16);
	} else if (!strcmp(bug, "before_start")) {
		read_byte(row - 9);
	} else if (!strcmp(bug, "off_by_one")) {
		row[size] = 0;
		end_rows(context, false);
	} else if (!strcmp(bug, "after_free")) {
		drop_row(row);
		read_byte(row);
	} else if (!strcmp(bug, "after_reset") || !strcmp(bug, "after_delete")) {
		end_rows(context, !strcmp(bug, "after_delete"));
		read_byte(row);
	} else if (!strcmp(bug, "after_move")) {
		repalloc(row, 100 * size);
		read_byte(row);
	} else if (!strcmp(bug, "double_free")) {
		drop_row(row);
		drop_row(row);
	}
}

static bool is_filled(const char *row, size_t size, char value)
{
	return row[0] == value && !memcmp(row, row + 1, size - 1);
}

/* Each call grows, replaces or frees chunks that the calls before it have made. */
static const char *churn(void)
{
	static struct {
		char *bytes;
		size_t size;
	} rows[96];
	static struct context *contexts[2];
	static unsigned int calls;

	if (!calls++) {
		struct context *before = CurrentMemoryContext;

		CurrentMemoryContext = TopMemoryContext;
		contexts[0] = make_context("AllocSet", 0);
		contexts[1] = make_context("Generation", 0);
		CurrentMemoryContext = before;
	}
	for (unsigned int i = 0; i < sizeof(rows) / sizeof(*rows); i++) {
		struct context *context = contexts[i % 2];
		size_t size = 1 + (i * i * calls * 7) % (i < 80 ? 600 : 20000);
		size_t kept = size < rows[i].size ? size : rows[i].size;
		char *row = rows[i].bytes;

		if (row && (!is_filled(row, rows[i].size, i) ||
			    (GetMemoryChunkContext && GetMemoryChunkContext(row) != context)))
			return "damaged";
		if (row && (i + calls) % 3) {
			row = repalloc(row, size);
			if (!is_filled(row, kept, i))
				return "not copied";
		} else {
			if (row)
				pfree(row);
			row = MemoryContextAllocAligned && i % 5 == 0 ?
				      MemoryContextAllocAligned(context, size, 64, 0) :
				      MemoryContextAlloc(context, size);
		}
		rows[i].bytes = memset(row, i, size);
		rows[i].size = size;
	}
	return "intact";
}

/* What the server's accounting makes of one chunk, and of many. */
static const char *account(struct context *context, size_t size)
{
	size_t before = MemoryContextMemAllocated(context, false), space, grown;
	bool was_empty = MemoryContextIsEmpty(context), is_empty;

	space = GetMemoryChunkSpace(make_row(context, size));
	is_empty = MemoryContextIsEmpty(context);
	for (int i = 0; i < 1000; i++)
		make_row(context, size);
	grown = MemoryContextMemAllocated(context, false);
	MemoryContextReset(context);
	return psprintf("empty %d %d %d, space %zu, counted %d, given back %d", was_empty, is_empty,
			MemoryContextIsEmpty(context), space,
			grown >= 1000 * size && grown < 4000 * size,
			MemoryContextMemAllocated(context, false) == before);
}

/* plant(what cstring, context_type cstring, size bigint) RETURNS cstring */
uintptr_t plant(struct call *call)
{
	const char *what = (const char *)call->arguments[0].value, *answer = "done";
	size_t size = call->arguments[2].value;
	struct context *context = make_context((const char *)call->arguments[1].value, size);

	if (!strcmp(what, "churn"))
		answer = churn();
	else if (!strcmp(what, "account"))
		answer = account(context, size);
	else if (!strcmp(what, "allocate"))
		MemoryContextAlloc(context, size);
	else if (!strcmp(what, "resize"))
		repalloc(make_row(context, 1), size);
	else if (!strcmp(what, "try_huge"))
		answer = MemoryContextAllocExtended(context, size,
						    MCXT_ALLOC_HUGE | MCXT_ALLOC_NO_OOM) ?
				 "done" :
				 "refused";
	else
		plant_bug(what, context, size);
	return (uintptr_t)psprintf("%s", answer);
}
