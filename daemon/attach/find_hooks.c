// SPDX-License-Identifier: GPL-2.0-or-later
/* Resolves malloc() as the process's dynamic linker did: the first object that has it wins. */
#include <fcntl.h>
#include <link.h>
#include <string.h>

#include "adapters/components.h"
#include "attach/find_hooks.h"
#include "attach/remote_heap.h"
#include "elf/elf_file.h"
#include "inspect/optional.h"
#include "process/worker.h"

#define MAX_LINK_MAP 4096
#define NAME_OF(name) #name,
#define JIT_NAME_OF(name, unit) "jit_" #name,
#define BUNDLED_NAME_OF(name) "bundled_" #name,
#define IN_ALLOCATOR(name) HEAP_IN_ALLOCATOR,
#define IN_LIBC(name) HEAP_IN_LIBC,
#define IN_LINKER(name) HEAP_IN_LINKER,

const char *const hook_names[HEAP_HOOK_COUNT] = { HEAP_HOOKS(NAME_OF) HEAP_JIT_HOOKS(JIT_NAME_OF)
							  HEAP_BUNDLED_HOOKS(BUNDLED_NAME_OF) };
static const enum heap_provider providers[HEAP_FIRST_OPTIONAL] = { HEAP_HOOKS_IN(
	IN_ALLOCATOR, IN_LIBC, IN_LINKER) };

struct library {
	const char *path;
	uint64_t bias;
	bool is_program;
	bool is_glibc;
	bool is_tcmalloc;
	GElf_Sym symbols[HEAP_FIRST_OPTIONAL];
};

struct request {
	uint64_t linker; /* 0 to look only for components */
	bool force;
};

static uint64_t find_export(const struct object *object, const char *name)
{
	__cleanup(elf_endp) Elf *elf = object ? elf_file_open(object->fd) : NULL;
	GElf_Sym symbol;

	elf_file_find_exports(elf, &name, 1, &symbol);
	return symbol.st_value;
}

static void read_library(const struct object *object, uint64_t bias, struct library *library)
{
	__cleanup(elf_endp) Elf *elf = elf_file_open(object->fd);

	library->path = object->code->name;
	library->bias = bias;
	elf_file_find_exports(elf, hook_names, HEAP_FIRST_OPTIONAL, library->symbols);
	library->is_glibc = library->symbols[HOOK_malloc].st_value &&
			    find_export(object, "gnu_get_libc_version");
	/* Its own names for the functions are aliases, so one patch diverts both. */
	library->is_tcmalloc =
		library->symbols[HOOK_free].st_value &&
		library->symbols[HOOK_free].st_value == find_export(object, "tc_free");
}

static bool defines(const struct library *library, enum heap_hook hook)
{
	return library->symbols[hook].st_value;
}

static bool allocates(const struct library *library)
{
	return defines(library, HOOK_malloc) || defines(library, HOOK_free) ||
	       defines(library, HOOK_calloc) || defines(library, HOOK_realloc);
}

static int find_libraries(const struct target *target, const struct r_debug *debug,
			  struct library *allocator, struct library *libc, struct failure *failure)
{
	struct link_map entry = { .l_next = debug->r_map };

	for (size_t i = 0; i < MAX_LINK_MAP && entry.l_next; i++) {
		const struct object *object;

		if (!target_read(target, (uint64_t)entry.l_next, &entry, sizeof(entry)))
			break;
		object = target_object_at(target, (uint64_t)entry.l_ld);
		if (!object && maps_find(&target->maps, (uint64_t)entry.l_ld) ==
				       maps_find_named(&target->maps, "[vdso]"))
			continue;
		/* Any library that cannot be read might be the allocator. */
		if (!object)
			break;

		read_library(object, entry.l_addr, libc);
		libc->is_program = i == 0;
		if (!allocator->path && allocates(libc))
			*allocator = *libc;
		if (libc->is_glibc)
			return 0;
	}
	return fail(failure, -EAGAIN,
		    "its libraries cannot be listed; if it is just starting, try again");
}

/* Code that is linked with an allocator can reach its insides without passing our patches. */
static int check_allocator(const struct library *allocator, const struct library *libc,
			   struct failure *failure)
{
	bool is_jemalloc = defines(allocator, HOOK_mallocx) && defines(allocator, HOOK_mallctl);

	if (allocator->is_program)
		return fail(failure, -ENOEXEC,
			    "it has an allocator built in; link it with glibc's "
			    "malloc or a shared jemalloc");
	if (!(allocator->is_glibc || allocator->is_tcmalloc || is_jemalloc) ||
	    !defines(allocator, HOOK_malloc) || !defines(allocator, HOOK_free) ||
	    !defines(allocator, HOOK_posix_memalign) ||
	    !defines(allocator, HOOK_malloc_usable_size))
		return fail(failure, -ENOEXEC,
			    "its allocator, %.200s, is not glibc's, jemalloc or tcmalloc; "
			    "start it with 'mtectl run' instead",
			    allocator->path);
	if (!defines(libc, HOOK__Fork))
		return fail(failure, -ENOEXEC,
			    "its glibc is older than 2.34; run it on a newer one");
	return 0;
}

static int survey_target(const struct target *target, uint64_t linker, struct survey *survey)
{
	const struct object *object = target_object_at(target, linker);
	uint64_t debug_offset = find_export(object, "_r_debug");
	struct library libraries[HEAP_PROVIDER_COUNT] = {};
	struct r_debug debug;
	int err;

	survey->linker_debug = linker + debug_offset;
	if (!debug_offset || !target_read(target, survey->linker_debug, &debug, sizeof(debug)))
		return fail(&survey->failure, -ENOEXEC,
			    "it does not use glibc; only glibc programs can be protected");
	read_library(object, linker, &libraries[HEAP_IN_LINKER]);
	err = find_libraries(target, &debug, &libraries[HEAP_IN_ALLOCATOR],
			     &libraries[HEAP_IN_LIBC], &survey->failure);
	if (!err)
		err = check_allocator(&libraries[HEAP_IN_ALLOCATOR], &libraries[HEAP_IN_LIBC],
				      &survey->failure);

	for (size_t hook = 0; hook < HEAP_FIRST_OPTIONAL && !err; hook++) {
		const struct library *library = &libraries[providers[hook]];
		const GElf_Sym *symbol = &library->symbols[hook];
		struct function_entry *function = &survey->functions[hook];

		if (!defines(library, hook))
			continue;
		function->address = library->bias + symbol->st_value;
		function->size = symbol->st_size;
		if (GELF_ST_TYPE(symbol->st_info) != STT_FUNC ||
		    !target_read(target, function->address, function->code, sizeof(function->code)))
			err = fail(&survey->failure, -ENOEXEC,
				   "its %s() is not a plain function; "
				   "start it with 'mtectl run' instead",
				   hook_names[hook]);
	}
	return err;
}

/* The mapping is the object's first with code, and so says where the whole was put. */
static uint64_t bias_of(const struct object *object)
{
	__cleanup(elf_endp) Elf *elf = elf_file_open(object->fd);
	GElf_Phdr segment;

	for (size_t i = 0; elf_file_segment(elf, PT_LOAD, i, &segment); i++)
		if (segment.p_flags & PF_X)
			return object->code->start - object->code->offset + segment.p_offset -
			       segment.p_vaddr;
	return 0;
}

/* A file can be mapped without having been loaded. */
static bool is_loaded(const struct target *target, const struct optional_functions *found)
{
	for (size_t hook = HEAP_FIRST_OPTIONAL; hook < HEAP_HOOK_COUNT; hook++) {
		const struct function_entry *entry = &found->entries[hook];
		uint32_t code[2];

		if (entry->address && (!target_read(target, entry->address, code, sizeof(code)) ||
				       memcmp(code, entry->code, function_entry_known(entry)) != 0))
			return false;
	}
	return true;
}

/* All of an object's or none. Each hook can serve one object. */
static bool add_optional(const struct optional_functions *found, struct survey *survey)
{
	size_t hook;

	for (hook = HEAP_FIRST_OPTIONAL; hook < HEAP_HOOK_COUNT; hook++)
		if (found->entries[hook].address && survey->functions[hook].address)
			return false;
	for (hook = HEAP_FIRST_OPTIONAL; hook < HEAP_HOOK_COUNT; hook++)
		if (found->entries[hook].address)
			survey->functions[hook] = found->entries[hook];
	return true;
}

static int examine_objects(const struct target *target, const struct request *request,
			   struct survey *survey)
{
	for (size_t i = 0; i < target->object_count; i++) {
		const struct object *object = &target->objects[i];
		struct optional_functions found;
		unsigned int component;
		struct elf_view view;

		if (is_heap_library(object->code->name) || !elf_view_open(object->fd, &view))
			continue;
		component = request->force ? 0 : component_find(&view);
		if (request->linker && optional_find(&view, bias_of(object), &found) &&
		    is_loaded(target, &found) && !add_optional(&found, survey) && !request->force &&
		    optional_has_jit(&found))
			component = COMPONENT_UNPATCHED_JIT;
		elf_view_close(&view);
		if (component)
			return fail(&survey->failure, -ENOEXEC,
				    "%s (in %.200s); --force overrides this",
				    component_objection(component), object->code->name);
	}
	return 0;
}

static void survey_in_worker(const struct target *target, const void *input, void *result)
{
	const struct request *request = input;
	struct survey *survey = result;

	if (request->linker)
		survey->err = survey_target(target, request->linker, survey);
	if (!survey->err)
		survey->err = examine_objects(target, request, survey);
}

WORKER_JOB(find_hooks_job, .run = survey_in_worker);

static int run_survey(const struct process *process, struct request request, struct survey *survey,
		      struct failure *failure)
{
	__cleanup(target_close) struct target target = TARGET_NONE;
	int err = target_open(process, O_RDONLY, &target);

	if (!err)
		err = target_open_objects(&target, process);
	if (!err)
		err = worker_call(&find_hooks_job, &target, &request, sizeof(request), survey,
				  sizeof(*survey));
	if (err)
		return fail(failure, err, "cannot read the libraries of process %d: %m",
			    process->pid);
	if (survey->err)
		return fail(failure, -ENOEXEC, "cannot protect process %d: %.400s", process->pid,
			    survey->failure.text);
	return 0;
}

int survey_process(const struct process *process, bool force, struct survey *survey,
		   struct failure *failure)
{
	struct request request = { process_auxv(process, AT_BASE), force };

	if (!request.linker)
		return fail(failure, -ENOEXEC,
			    "cannot protect process %d: it is statically linked, or "
			    "was started through ld.so; run a dynamically linked build directly",
			    process->pid);
	return run_survey(process, request, survey, failure);
}

int survey_components(const struct process *process, struct failure *failure)
{
	struct survey survey;

	return run_survey(process, (struct request){}, &survey, failure);
}
