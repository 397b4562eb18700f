/* SPDX-License-Identifier: MIT */
/*
 * An adapter is all that mtectl knows about one library or server. Each has a file in adapters/,
 * which is compiled into the daemon and the command, and with IN_HEAP into both heaps.
 */
#ifndef INSPECT_ADAPTER_H
#define INSPECT_ADAPTER_H

#include "inspect/elf_view.h"
#include "inspect/veneer.h"

/* libiberty has one too. */
#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif

/* A list that ends with NULL. */
#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

enum adapter_role {
	/* May be in any object. If it is not in force and has a reason, only --force goes on. */
	ADAPTER_COMPONENT,
	/* A server's own allocator. If it is not in force, the server still has the heap. */
	ADAPTER_SERVER,
	/* No process is protected without these. An allocator counts only if malloc() binds to it. */
	ADAPTER_LINKER,
	ADAPTER_LIBC,
	ADAPTER_ALLOCATOR,
};

enum adapter_verdict {
	ADAPTER_ABSENT,
	ADAPTER_FITS,
	ADAPTER_MISFIT, /* it is there, in a version or shape that the hooks cannot serve */
};

struct inspector;

struct adapter {
	const char *name;
	enum adapter_role role;

	/* A file has it if it defines a symbol whose name begins with one of these. */
	const char *const *symbols;
	/* For C++ that may be compiled in without leaving a symbol. */
	bool (*is_hidden_in)(const struct elf_view *view);
	/* Checks the version, and adds the functions to patch. Without it, the verdict is a misfit. */
	enum adapter_verdict (*inspect)(struct inspector *inspector);
	/* Why a process cannot be protected unless the hooks are in force, or NULL if it can. */
	const char *reason;

	/*
	 * Frames that only pass on a caller's pointer, and are no part of a fingerprint: by how their
	 * file's name begins, and by function. Changing these changes stored fingerprints.
	 */
	const char *const *wrapper_files, *const *wrapper_functions;

	/* The allocator's own functions, which reports about its objects leave out of their stacks. */
	const char *const *allocator_functions;

	/*
	 * For "status": the programs that hand out memory themselves, unseen by the heap. That is
	 * @own_memory, and only @other_memory, which may be NULL, while the hooks are in force.
	 */
	const char *const *programs;
	const char *own_memory, *other_memory;
	bool own_memory_is_in_small_blocks;
};

/* adapters/table.c. It ends with NULL. */
extern const struct adapter *const adapters[];

#define MAX_ADAPTERS 64
#define MAX_OBJECT_FUNCTIONS 160

struct object_function {
	char hook[HEAP_HOOK_NAME];
	uint16_t adapter;  /* its index in adapters[] */
	uint16_t is_value; /* entry.address is a number, and the same wherever the file is loaded */
	/* At the file's own address. Its size is 0 unless it is a plain function. */
	struct function_entry entry;
};

/* What the adapters make of a file. It holds no pointers, so that a worker can hand it over. */
struct object_report {
	uint64_t fits, misfits; /* a bit for each of adapters[] */
	uint8_t defines_allocator;
	uint8_t has_bti;
	uint32_t function_count;
	struct object_function functions[MAX_OBJECT_FUNCTIONS];
};

void object_inspect(const struct elf_view *view, struct object_report *report);
/* The function that the file has for @hook, or NULL. */
const struct object_function *object_find_function(const struct object_report *report,
						   const char *hook);

/* What an adapter's inspect() works with. */
struct inspector {
	const struct elf_view *view;
	struct elf_symbols exports;

	struct object_report *report;
	uint32_t adapter, first_function;
	bool is_full;
};

/* If the file exports @prefix followed by @hook, that is to be patched. Patches keep this order. */
bool inspector_add(struct inspector *inspector, const char *prefix, const char *hook);
void inspector_add_all(struct inspector *inspector, const char *prefix, const char *const *hooks,
		       size_t count);
/* For a function that has no symbol, or with @size 0 for any address that a hook wants. */
bool inspector_add_at(struct inspector *inspector, const char *hook, uint64_t address,
		      uint64_t size);
/* Puts a number, such as the offset of a field in this version, in the slot of a REFERENCE(). */
bool inspector_add_value(struct inspector *inspector, const char *hook, uint64_t value);
/* Whether this adapter has added @hook. */
bool inspector_has(const struct inspector *inspector, const char *hook);
/* Whether it has added what the hooks for blocks call, whichever of them the program uses. */
bool inspector_has_allocator(const struct inspector *inspector);

/* These search the adapters by what a report or a process shows. Any argument may be NULL. */
bool adapters_skip_frame(const char *file, const char *function);
bool adapters_have_allocator_function(const char *function);
const struct adapter *adapter_named(const char *name);
const struct adapter *adapter_for_program(const char *exe);

#endif
