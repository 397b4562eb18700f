// SPDX-License-Identifier: GPL-2.0-or-later
/* Prepares everything outside the process, for the module to apply in one step. */
#include <fcntl.h>
#include <mtectl/granule.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "attach/attach.h"
#include "attach/find_hooks.h"
#include "attach/heap_image.h"

#define ATTEMPTS 8

/* One try at a request for the module. */
struct attempt {
	struct attachment *attachment;
	struct object_list objects;
	struct heap_image image;
	const struct heap_header *header;
	struct heap_hook hooks[MAX_HEAP_HOOKS];
	uint64_t patch_sets[HEAP_PATCH_SETS];
	struct planner planner;
	/* Backs the image's data and the patch sets. */
	int memfd;
	uint64_t memfd_size;
	struct injection injection;
};

static void attempt_free(struct attempt *attempt)
{
	object_list_free(&attempt->objects);
	heap_image_free(&attempt->image);
	closep(&attempt->memfd);
	free(attempt);
}

DEFINE_CLEANUP(struct attempt *, attempt_free)

static int add_mapping(struct attempt *attempt, struct mtectl_mapping mapping)
{
	if (attempt->injection.mapping_count == MTECTL_MAX_MAPPINGS)
		return -ENOSPC;
	attempt->injection.mappings[attempt->injection.mapping_count++] = mapping;
	return 0;
}

/* The mapping starts with @contents, and goes on with zeroes. */
static int add_contents(struct attempt *attempt, struct mtectl_mapping mapping,
			const void *contents, size_t size)
{
	if (attempt->memfd < 0)
		attempt->memfd =
			memfd_create("mtectl", MFD_CLOEXEC | MFD_ALLOW_SEALING | MFD_NOEXEC_SEAL);
	mapping.fd = attempt->memfd;
	mapping.offset = attempt->memfd_size;
	if (attempt->memfd < 0 ||
	    pwrite(attempt->memfd, contents, size, (off_t)mapping.offset) != (ssize_t)size)
		return -ENOMEM;
	attempt->memfd_size += mapping.size;
	return add_mapping(attempt, mapping);
}

static int add_patches(struct attempt *attempt, const struct mtectl_patch *patches, size_t count)
{
	struct injection *injection = &attempt->injection;

	if (count > MTECTL_MAX_PATCHES - injection->patch_count)
		return -ENOSPC;
	for (size_t i = 0; i < count; i++) {
		injection->patches[injection->patch_count] = patches[i];
		injection->patches[injection->patch_count++].address =
			mtectl_address_of(patches[i].address);
	}
	return 0;
}

static bool read_process(void *data, uint64_t address, void *buffer, size_t size)
{
	const struct attempt *attempt = data;

	return target_read(attempt->attachment->target, address, buffer, size);
}

static uint64_t reserve(void *data, uint64_t size, uint64_t near)
{
	const struct attempt *attempt = data;

	return maps_reserve(&attempt->attachment->target->maps, size, near);
}

/* The set is entered in the header by the same request, so the header never lists one that failed. */
static int add_patch_set(void *data, const struct patch_plan *plan)
{
	struct attempt *attempt = data;
	uint64_t place = attempt->header->patch_sets.start + plan->index * sizeof(uint64_t);
	const struct mtectl_patch entry[] = { { place, 0, (uint32_t)plan->address },
					      { place + sizeof(uint32_t), 0,
						plan->address >> 32 } };
	struct mtectl_mapping mapping = { plan->address, plan->contents.set.mapping_size,
					  .prot = PROT_READ | PROT_EXEC };
	int err = add_contents(attempt, mapping, &plan->contents, plan->size);

	if (err)
		return err;
	if (plan->patch_count + ARRAY_SIZE(entry) >
	    MTECTL_MAX_PATCHES - attempt->injection.patch_count)
		return -ENOSPC;
	add_patches(attempt, plan->patches, plan->patch_count);
	return add_patches(attempt, entry, ARRAY_SIZE(entry));
}

static const struct planner_operations operations = { read_process, reserve, add_patch_set };

/* Libraries are loaded beside the linker, so from there a branch mostly reaches the hooks. */
static int place_image(struct attempt *attempt, struct failure *failure)
{
	struct heap_image *image = &attempt->image;
	int err = heap_image_load(image, failure);
	uint64_t base;

	if (err)
		return err;
	base = reserve(attempt, image->data_start + image->data_size,
		       attempt->objects.items[0].loaded.bias);
	if (!base)
		return fail(failure, -ENOMEM,
			    "process %d has no address space for the heap; restart it",
			    attempt->attachment->process->pid);
	heap_image_relocate(image, base);
	return 0;
}

static int add_image(struct attempt *attempt)
{
	const struct attachment *attachment = attempt->attachment;
	const struct mapping *stack = maps_find_named(&attachment->target->maps, "[stack]");
	struct heap_image *image = &attempt->image;
	struct heap_header *header = image->header;
	uint64_t *word = heap_image_data_at(image, header->switch_word, sizeof(*word));
	int err;

	if (!word || getrandom(&header->seed, sizeof(header->seed), GRND_INSECURE) < 0)
		return -EINVAL;
	header->page_size = attempt->planner.page_size;
	header->main_stack_top = stack ? stack->end : 0;
	header->request = attachment->request;
	header->is_from_start = attachment->is_starting && !attachment->only_linker;
	if (!attachment->is_starting)
		*word = heap_switch_word_for(header, heap_image_read, image,
					     attachment->request.options);

	err = add_mapping(attempt, (struct mtectl_mapping){ image->base, image->code_size, 0,
							    image->fd, PROT_READ | PROT_EXEC });
	if (err)
		return err;
	err = add_contents(attempt,
			   (struct mtectl_mapping){ image->base + image->data_start,
						    image->data_size,
						    .prot = PROT_READ | PROT_WRITE },
			   image->data, image->data_filled);
	/* From the attach on, the heap itself tells of each load. These cover the time until then. */
	return err ? err :
		     add_patches(attempt, attempt->objects.guards, attempt->objects.guard_count);
}

static void prepare_planner(struct attempt *attempt)
{
	const struct attachment *attachment = attempt->attachment;
	const struct remote_heap *heap = attachment->heap;
	memory_read_fn read = heap ? read_target : heap_image_read;
	void *data = heap ? (void *)attachment->target : &attempt->image;
	const struct heap_header *header = heap ? &heap->header : attempt->image.header;
	struct planner *planner = &attempt->planner;

	attempt->header = header;
	planner->operations = &operations;
	planner->data = attempt;
	planner->hooks = attempt->hooks;
	planner->hook_count = heap_table_read(header->hooks, read, data, attempt->hooks,
					      sizeof(*attempt->hooks), MAX_HEAP_HOOKS);
	planner->patch_sets = attempt->patch_sets;
	planner->patch_set_count =
		heap_table_read(header->patch_sets, read, data, attempt->patch_sets,
				sizeof(*attempt->patch_sets), HEAP_PATCH_SETS);
	planner->page_size = sysconf(_SC_PAGESIZE);
	planner->force = attachment->request.options & HEAP_FORCED;
	planner->heap_only = attachment->request.options & HEAP_ONLY;
	planner->is_preloaded = header->flags & HEAP_IS_PRELOADED;
	planner->patches_nothing = heap && !heap->address;
}

static int plan(struct attempt *attempt)
{
	struct attachment *attachment = attempt->attachment;
	const struct object_list *objects = &attempt->objects;
	struct planner *planner = &attempt->planner;

	prepare_planner(attempt);
	for (const struct listed_object *object = objects->items;
	     object < objects->items + objects->count; object++) {
		int err;

		if (object->starts_namespace)
			planner->has_allocator = false;
		/* Any library that cannot be read might be the allocator. */
		if (!object->loaded.report && !planner->has_allocator)
			break;
		err = object->loaded.report ? planner_add(planner, &object->loaded) : 0;
		if (err) {
			attachment->stop = planner->stop;
			return err;
		}
	}

	attachment->is_starting = !planner->has_libc && objects->is_changing;
	if (planner->has_libc || attachment->is_starting)
		return 0;
	attachment->stop = (struct heap_stop){
		HEAP_STOP_REFUSED,
		"its libc cannot be found or read; only glibc programs can be protected"
	};
	return -ENOEXEC;
}

static int seal(const struct attempt *attempt)
{
	if (ftruncate(attempt->memfd, (off_t)attempt->memfd_size) ||
	    fcntl(attempt->memfd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW))
		return -errno;
	return 0;
}

static int apply(struct attempt *attempt, struct failure *failure)
{
	const struct attachment *attachment = attempt->attachment;
	const struct mtectl_setting mode = { attachment->request.mode,
					     attachment->request.mode_flags };
	bool sets_mode = attachment->sets_mode && !attachment->is_starting;
	int err = attachment->heap ? 0 : add_image(attempt);

	if (!err && !attempt->injection.mapping_count)
		return sets_mode ?
			       module_set(attachment->module, attachment->process, mode, failure) :
			       0;
	if (!err)
		err = seal(attempt);
	if (err)
		return fail(failure, err, "cannot prepare the heap for process %d: %m",
			    attachment->process->pid);
	return module_inject(attachment->module, attachment->process, sets_mode ? &mode : NULL,
			     &attempt->injection, failure);
}

int attach_refuse(const struct process *process, const struct heap_stop *stop,
		  struct failure *failure)
{
	return fail(failure, -ENOEXEC, "cannot protect process %d: %s%s", process->pid,
		    stop->reason,
		    stop->kind == HEAP_STOP_COMPONENT ? "; --force overrides this" : "");
}

static int try_once(struct attachment *attachment, struct failure *failure)
{
	__cleanup(attempt_freep) struct attempt *attempt = calloc(1, sizeof(*attempt));
	const struct process *process = attachment->process;
	int err;

	if (!attempt)
		return fail(failure, -ENOMEM, "%m");
	attempt->attachment = attachment;
	attempt->image = HEAP_IMAGE_NONE;
	attempt->memfd = -1;

	err = find_hooks(process, attachment->target, attachment->only_linker, &attempt->objects,
			 &attachment->stop);
	if (err == -ENOEXEC)
		return attach_refuse(process, &attachment->stop, failure);
	if (err)
		return fail(failure, err, "cannot read the libraries of process %d: %m",
			    process->pid);
	err = attachment->heap ? 0 : place_image(attempt, failure);
	if (err)
		return err;
	err = plan(attempt);
	if (err == -ENOEXEC)
		return attach_refuse(process, &attachment->stop, failure);
	if (err)
		return fail(failure, err, "cannot prepare the patches for process %d: %m",
			    process->pid);
	return apply(attempt, failure);
}

/* The process may have run another program since, or a program that was starting may have preloaded a heap. */
int attach_reopen(const struct attachment *attachment)
{
	struct remote_heap now;
	bool has_heap;
	int err;

	target_close(attachment->target);
	err = target_open(attachment->process, O_RDWR, attachment->target);
	if (err)
		return err;
	has_heap = !remote_heap_find(attachment->target, &now);
	if (!attachment->heap)
		return has_heap ? -ESTALE : 0;
	return has_heap && now.header.switch_word == attachment->heap->header.switch_word ? 0 :
											    -ESTALE;
}

/* The process runs on, and may load a library, or map something where we meant to. */
static bool has_changed(int err)
{
	return err == -ESTALE || err == -EEXIST || err == -EFAULT;
}

int attach(struct attachment *attachment, struct failure *failure)
{
	pid_t pid = attachment->process->pid;
	int err = try_once(attachment, failure);

	for (unsigned int i = 1;
	     i < ATTEMPTS && (has_changed(err) || err == -EBUSY) && !attach_reopen(attachment); i++)
		err = try_once(attachment, failure);

	if (err == -EBUSY)
		return fail(failure, err,
			    "process %d shares its memory with another, as during vfork; try again",
			    pid);
	if (has_changed(err))
		return fail(failure, -ESTALE, "process %d changed while it was examined; try again",
			    pid);
	return err;
}
