// SPDX-License-Identifier: MIT
/*
 * CPython, whose allocator for small objects is pymalloc. That is inlined all over, behind a test of
 * the table of allocators, so the hook changes the table, and each object becomes a block.
 *
 * Before 3.10 it is refused: to tell its own objects from malloc()'s, pymalloc reads the start of the
 * page that an object is on, with that object's tag.
 */
#include "adapters/table.h"

static enum adapter_verdict inspect_version(struct inspector *inspector)
{
	const struct elf_symbols *exports = &inspector->exports;

	/* Py_NewRef() came with 3.10. */
	if (!elf_symbols_find(exports, "Py_Initialize") || elf_symbols_find(exports, "Py_NewRef"))
		return ADAPTER_ABSENT;
	return ADAPTER_MISFIT;
}

const struct adapter cpython_adapter = {
	.name = "old CPython",
	.symbols = NAMES("Py_Initialize"),
	.inspect = inspect_version,
	.reason = "it contains Python 3.9 or older, which reads outside the blocks that it frees",
};

static enum adapter_verdict inspect(struct inspector *inspector)
{
	static const char *const hooks[] = { "_PyMem_GetCurrentAllocatorName", "PyMem_GetAllocator",
					     "PyMem_SetAllocator", "PyEval_SaveThread" };

	if (!elf_symbols_find(&inspector->exports, "Py_Initialize"))
		return ADAPTER_ABSENT;
	/* A free-threaded build must have its objects in mimalloc's heaps. */
	if (elf_symbols_find(&inspector->exports, "_Py_MergeZeroLocalRefcount"))
		return ADAPTER_MISFIT;
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		if (!inspector_add(inspector, "", hooks[i]))
			return ADAPTER_MISFIT;
	return ADAPTER_FITS;
}

const struct adapter pymalloc_adapter = {
	.name = "CPython",
	.role = ADAPTER_SERVER,
	.symbols = NAMES("Py_Initialize"),
	.inspect = inspect,
	.allocator_functions =
		NAMES("PyMem_Malloc", "PyMem_Calloc", "PyMem_Realloc", "PyMem_Free",
		      "PyObject_Malloc", "PyObject_Calloc", "PyObject_Realloc", "PyObject_Free"),
};

#ifdef IN_HEAP
#include "heap/object_arena.h"
#include "hooks/entry.h"

enum {
	NEXT__PyMem_GetCurrentAllocatorName,
	NEXT_PyMem_GetAllocator,
	NEXT_PyMem_SetAllocator,
	NEXT_PyEval_SaveThread,
};

/* PyMemAllocatorDomain and PyMemAllocatorEx. */
enum domain {
	DOMAIN_MEM = 1,
	DOMAIN_OBJECT,
};

struct allocator {
	void *context;
	void *(*malloc)(void *context, size_t size);
	void *(*calloc)(void *context, size_t count, size_t size);
	void *(*realloc)(void *context, void *pointer, size_t size);
	void (*free)(void *context, void *pointer);
};

const char *_PyMem_GetCurrentAllocatorName(void);
void PyMem_GetAllocator(enum domain domain, struct allocator *allocator);
void PyMem_SetAllocator(enum domain domain, struct allocator *allocator);
void *PyEval_SaveThread(void);

static const struct object_kind kind = { "pymalloc", "Python object", "", 0 };

/*
 * It serves both domains, ignores its context, and passes on to malloc() what is not its own. So
 * another interpreter does no harm if it sees the table half changed.
 */
static struct allocator pymalloc;
static bool is_installed;

/* The heap's blocks start as zeroes. */
MTECTL_INLINE void *new_object(size_t size)
{
	struct labelled_stack stack;

	if (!objects_are_enabled())
		return NULL;
	return allocate(size + !size, MTECTL_GRANULE,
			stack_label_frames(&stack, &kind, THIS_FRAME));
}

static void *python_malloc(void *context, size_t size)
{
	return new_object(size) ?: pymalloc.malloc(context, size);
}

/* The caller has checked the product. */
static void *python_calloc(void *context, size_t count, size_t size)
{
	return new_object(count * size) ?: pymalloc.calloc(context, count, size);
}

static void python_free(void *context, void *pointer)
{
	if (heap_owns(pointer))
		release(pointer);
	else
		pymalloc.free(context, pointer);
}

static void *python_realloc(void *context, void *pointer, size_t size)
{
	return pointer ? pymalloc.realloc(context, pointer, size) : python_malloc(context, size);
}

static bool is_pymalloc(const char *name)
{
	static const char wanted[] = "pymalloc";

	for (size_t i = 0; name && name[i] == wanted[i]; i++)
		if (!name[i])
			return true;
	return false;
}

/* Debug hooks and tracemalloc must see every call, so this waits until neither is in the table. */
static NOINLINE void install(const uintptr_t *next)
{
	struct allocator ours = { NULL, python_malloc, python_calloc, python_realloc, python_free };

	if (!is_pymalloc(NEXT(_PyMem_GetCurrentAllocatorName)()) ||
	    __atomic_exchange_n(&is_installed, true, __ATOMIC_ACQ_REL))
		return;
	NEXT(PyMem_GetAllocator)(DOMAIN_OBJECT, &pymalloc);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	NEXT(PyMem_SetAllocator)(DOMAIN_MEM, &ours);
	NEXT(PyMem_SetAllocator)(DOMAIN_OBJECT, &ours);
}

/* Python calls this before anything that blocks. It holds its lock, and is ready to give it up. */
static void *hook_PyEval_SaveThread(const uintptr_t *next)
{
	if (!is_installed && objects_are_enabled())
		install(next);
	return NEXT(PyEval_SaveThread)();
}
HOOK(PyEval_SaveThread, 0);
REFERENCE(_PyMem_GetCurrentAllocatorName);
REFERENCE(PyMem_GetAllocator);
REFERENCE(PyMem_SetAllocator);
#endif
