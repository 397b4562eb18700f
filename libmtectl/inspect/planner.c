// SPDX-License-Identifier: MIT
/* The one patch planner. Nothing here allocates, since it also runs inside the first malloc(). */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "inspect/planner.h"

#define VENEER_SIZE (VENEER_WORDS * sizeof(uint32_t))

#define refuse(stop, stop_kind, ...)                                           \
	({                                                                     \
		(stop)->kind = (stop_kind);                                    \
		snprintf((stop)->reason, sizeof((stop)->reason), __VA_ARGS__); \
		-ENOEXEC;                                                      \
	})

/* One adapter's functions in one object. */
struct patch_job {
	const struct loaded_object *object;
	const struct adapter *adapter;
	const struct object_function *first, *end;
	const struct object_function *failed;
};

static bool read_memory(const struct planner *planner, uint64_t address, void *buffer, size_t size)
{
	return planner->operations->read(planner->data, address, buffer, size);
}

/* An object that was loaded again at the same address has its own instructions back. */
static bool is_patched(const struct planner *planner, const struct patch_job *job)
{
	for (size_t i = 0; i < planner->patch_set_count; i++) {
		struct heap_patch_set set;
		uint32_t instruction;

		if (planner->patch_sets[i] &&
		    read_memory(planner, planner->patch_sets[i], &set, sizeof(set)) &&
		    set.bias == job->object->bias &&
		    !strncmp(set.adapter, job->adapter->name, sizeof(set.adapter)) &&
		    (!set.last_patch.address || (read_memory(planner, set.last_patch.address,
							     &instruction, sizeof(instruction)) &&
						 instruction != set.last_patch.expected)))
			return true;
	}
	return false;
}

static const struct heap_hook *find_hook(const struct planner *planner, const char *name)
{
	for (const struct heap_hook *hook = planner->hooks;
	     hook < planner->hooks + planner->hook_count; hook++)
		if (hook->name[0] == name[0] && hook->slot < MAX_SLOTS &&
		    !strncmp(hook->name, name, sizeof(hook->name)))
			return hook;
	return NULL;
}

/*
 * The file may have been replaced since it was loaded. Only a branch may differ from it, which is
 * how other tools hook a function.
 */
static int read_entry(const struct planner *planner, struct function_entry *entry)
{
	size_t words = entry->size < sizeof(entry->code) ? 1 : 2;
	uint32_t code[2];

	if (!entry->size || !read_memory(planner, entry->address, code, words * sizeof(*code)))
		return -ENOEXEC;
	for (size_t i = 0; i < words; i++) {
		if (instruction_is_breakpoint(code[i]))
			return -EBUSY;
		if (code[i] != entry->code[i] && !instruction_destination(code[i], entry->address))
			return -ENOEXEC;
		entry->code[i] = code[i];
	}
	return 0;
}

/* Two names for one function, as memalign and aligned_alloc may be, share the first one's hook. */
static const struct heap_hook *find_alias(const struct planner *planner,
					  const struct patch_job *job,
					  const struct object_function *function)
{
	for (const struct object_function *earlier = job->first; earlier < function; earlier++) {
		const struct heap_hook *hook = earlier->entry.address == function->entry.address ?
						       find_hook(planner, earlier->hook) :
						       NULL;

		if (hook && hook->entry)
			return hook;
	}
	return NULL;
}

static int add_function(struct planner *planner, const struct patch_job *job,
			const struct object_function *function, const struct heap_hook *hook)
{
	const struct heap_hook *alias = find_alias(planner, job, function);
	struct function_entry entry = function->entry;
	struct patch_plan *plan = &planner->plan;
	uint64_t *originals = plan->contents.words;
	struct veneer veneer;
	int err;

	entry.address += function->is_value ? 0 : job->object->bias;
	if (alias || !hook->entry) {
		originals[hook->slot] = hook->entry ? originals[alias->slot] : entry.address;
		return 0;
	}
	err = read_entry(planner, &entry);
	if (err)
		return err;
	err = veneer_build(&entry, plan->address + plan->size,
			   plan->address + sizeof(plan->contents.set), hook, &veneer);
	if (err)
		return err;

	memcpy((char *)&plan->contents + plan->size, veneer.code, VENEER_SIZE);
	plan->size += VENEER_SIZE;
	plan->patches[plan->patch_count++] = veneer.patch;
	plan->contents.set.last_patch = veneer.patch;
	originals[hook->slot] = veneer.original;
	return 0;
}

static bool is_essential(const struct adapter *adapter)
{
	return adapter->role != ADAPTER_COMPONENT && adapter->role != ADAPTER_SERVER;
}

static int take_place(struct planner *planner)
{
	for (size_t i = 0; i < planner->patch_set_count; i++) {
		if (!planner->patch_sets[i] && !(planner->taken_places >> i & 1)) {
			planner->taken_places |= 1ULL << i;
			planner->plan.index = i;
			return 0;
		}
	}
	return -ENOSPC;
}

static uint64_t address_near(const struct patch_job *job)
{
	for (const struct object_function *function = job->end; function != job->first; function--)
		if (function[-1].entry.size)
			return job->object->bias + function[-1].entry.address;
	/* Any place will do for a set without patches. */
	return job->object->bias | 1ULL << 30;
}

static int patch(struct planner *planner, struct patch_job *job)
{
	const struct heap_hook *hooks[MAX_SET_PATCHES];
	size_t count = job->end - job->first, slots = 0;
	struct patch_plan *plan = &planner->plan;
	struct heap_patch_set *set = &plan->contents.set;
	int err;

	if (planner->patches_nothing || is_patched(planner, job))
		return 0;
	job->failed = job->first;
	if (count > MAX_SET_PATCHES || take_place(planner))
		return -ENOSPC;
	for (size_t i = 0; i < count; i++) {
		hooks[i] = find_hook(planner, job->first[i].hook);
		/* An earlier heap has all that it needs for libc, but may not know a component. */
		if (!hooks[i] && !is_essential(job->adapter))
			return -ENOEXEC;
		if (hooks[i] && hooks[i]->slot >= slots)
			slots = hooks[i]->slot + 1;
	}

	plan->object = job->object;
	plan->patch_count = 0;
	plan->size = sizeof(*set) + slots * sizeof(uint64_t);
	memset(&plan->contents, 0, plan->size);
	set->bias = job->object->bias;
	set->mapping_size =
		(plan->size + count * VENEER_SIZE + planner->page_size - 1) & -planner->page_size;
	memcpy(set->adapter, job->adapter->name, strnlen(job->adapter->name, sizeof(set->adapter)));
	plan->address =
		planner->operations->reserve(planner->data, set->mapping_size, address_near(job));
	if (!plan->address)
		return -ERANGE;

	for (size_t i = 0; i < count; i++) {
		job->failed = &job->first[i];
		err = hooks[i] ? add_function(planner, job, &job->first[i], hooks[i]) : 0;
		if (err)
			return err;
	}
	return planner->operations->apply(planner->data, plan);
}

static struct patch_job job_for(const struct loaded_object *object, size_t index)
{
	const struct object_function *at = object->report->functions;
	const struct object_function *end = at + object->report->function_count;
	struct patch_job job = { object, .adapter = adapters[index] };

	while (at < end && at->adapter != index)
		at++;
	job.first = at;
	while (at < end && at->adapter == index)
		at++;
	job.end = at;
	return job;
}

static int explain(struct planner *planner, const struct patch_job *job, int err)
{
	struct heap_stop *stop = &planner->stop;

	if (job->adapter->role == ADAPTER_SERVER) {
		/* An empty set lets "status" say that the allocator is not covered. */
		if (!planner->heap_only)
			patch(planner, &(struct patch_job){ job->object, .adapter = job->adapter });
		return 0;
	}
	if (job->adapter->role == ADAPTER_COMPONENT) {
		if (!job->adapter->reason || planner->force)
			return 0;
		return refuse(stop, HEAP_STOP_COMPONENT, "%s (in %.200s)", job->adapter->reason,
			      job->object->path);
	}
	if (!job->failed)
		return refuse(stop, HEAP_STOP_REFUSED, "%s", job->adapter->reason);

	switch (err) {
	case -EBUSY:
		/* Under a debugger, the preloaded heap still gets every call that is made by name. */
		if (planner->is_preloaded && job->adapter->role != ADAPTER_LIBC)
			return 0;
		return refuse(stop, HEAP_STOP_REFUSED,
			      "it has a breakpoint or uprobe on %s(); remove it first",
			      job->failed->hook);
	case -ENOEXEC:
		return refuse(
			stop, HEAP_STOP_REFUSED,
			"the start of %s() in %.200s cannot be moved; use another build of it",
			job->failed->hook, job->object->path);
	case -ERANGE:
	case -ENOSPC:
		return refuse(
			stop, HEAP_STOP_REFUSED,
			"there is no room for the patches to %.200s; protect it from its start",
			job->object->path);
	case -EACCES:
		return refuse(
			stop, HEAP_STOP_REFUSED,
			"it may not patch its own code, and mtectld is not there to; start that");
	default:
		refuse(stop, HEAP_STOP_REFUSED, "its patches could not be prepared; try again");
		return err;
	}
}

static bool has_role(uint64_t set, enum adapter_role role)
{
	for (size_t i = 0; adapters[i]; i++)
		if (set >> i & 1 && adapters[i]->role == role)
			return true;
	return false;
}

/* Code that is linked with an allocator can reach its insides without passing our patches. */
static int choose_allocator(struct planner *planner, const struct loaded_object *object)
{
	const struct object_report *report = object->report;

	if (object->is_program)
		return refuse(&planner->stop, HEAP_STOP_REFUSED, OWN_ALLOCATOR);
	planner->has_allocator =
		has_role(report->fits, ADAPTER_ALLOCATOR) || has_role(report->fits, ADAPTER_LIBC);
	if (planner->has_allocator || planner->is_preloaded)
		return 0;
	return refuse(&planner->stop, HEAP_STOP_REFUSED,
		      "its allocator, %.200s, is not glibc's, jemalloc or tcmalloc; "
		      "start it with 'mtectl run' instead",
		      object->path);
}

int planner_add(struct planner *planner, const struct loaded_object *object)
{
	const struct object_report *report = object->report;
	bool is_allocator;
	int err = 0;

	for (size_t i = 0; report->misfits && adapters[i]; i++) {
		if (report->misfits >> i & 1)
			err = explain(planner,
				      &(struct patch_job){ object, .adapter = adapters[i] },
				      -ENOEXEC);
		if (err)
			return err;
	}

	/* The first object of a namespace that has malloc() wins, apart from glibc's old linkers. */
	is_allocator = !planner->has_allocator && report->defines_allocator &&
		       !has_role(report->fits, ADAPTER_LINKER);
	if (is_allocator && choose_allocator(planner, object))
		return -ENOEXEC;
	planner->has_libc |= report->fits && has_role(report->fits, ADAPTER_LIBC);

	for (size_t i = 0; report->fits && adapters[i]; i++) {
		struct patch_job job;

		if (!(report->fits >> i & 1) ||
		    (adapters[i]->role == ADAPTER_ALLOCATOR && !is_allocator) ||
		    (adapters[i]->role == ADAPTER_SERVER && planner->heap_only))
			continue;
		job = job_for(object, i);
		err = patch(planner, &job);
		if (err)
			err = explain(planner, &job, err);
		if (err)
			return err;
	}
	return 0;
}

uint64_t planner_find_debug(const struct loaded_object *linker, struct heap_stop *stop)
{
	const struct object_function *debug =
		linker->report ? object_find_function(linker->report, "_r_debug") : NULL;

	if (debug)
		return linker->bias + debug->entry.address;
	refuse(stop, HEAP_STOP_REFUSED, NOT_GLIBC);
	return 0;
}
