// SPDX-License-Identifier: GPL-2.0-or-later
/* Prepares everything outside the process, for the module to apply in one step. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "attach/attach.h"
#include "attach/find_hooks.h"
#include "attach/heap_image.h"
#include "attach/remote_heap.h"
#include "base/cleanup.h"

#define ATTEMPTS 8
#define VENEER_SIZE (VENEER_WORDS * sizeof(uint32_t))

struct plan {
	const struct process *process;
	const struct survey *survey;
	struct heap_image *image;
	struct maps *maps;
	uint64_t page_size;
	uint64_t base;
	/* Backs the image's data, and after that the pages of veneers. */
	int memfd;
	uint64_t memfd_size;
	uint64_t next_veneer, veneers_end;
	struct injection injection;
};

static uint64_t add_mapping(struct plan *plan, struct mtectl_mapping mapping)
{
	if (!mapping.address || plan->injection.mapping_count == MTECTL_MAX_MAPPINGS)
		return 0;
	if (mapping.fd == plan->memfd) {
		mapping.offset = plan->memfd_size;
		plan->memfd_size += mapping.size;
	}
	plan->injection.mappings[plan->injection.mapping_count++] = mapping;
	return mapping.address;
}

static int place_image(struct plan *plan)
{
	struct heap_image *image = plan->image;

	plan->base = maps_reserve(plan->maps, image->data_start + image->data_size,
				  plan->survey->functions[HOOK_malloc].address);
	if (!plan->base)
		return -ENOMEM;
	heap_image_relocate(image, plan->base);
	add_mapping(plan, (struct mtectl_mapping){ plan->base, image->code_size, 0, image->fd,
						   PROT_READ | PROT_EXEC });
	add_mapping(plan, (struct mtectl_mapping){ plan->base + image->data_start, image->data_size,
						   0, plan->memfd, PROT_READ | PROT_WRITE });
	return 0;
}

static int start_veneer_page(struct plan *plan, uint64_t near)
{
	uint64_t address = maps_reserve(plan->maps, plan->page_size, near);

	plan->next_veneer =
		add_mapping(plan, (struct mtectl_mapping){ address, plan->page_size, 0, plan->memfd,
							   PROT_READ | PROT_EXEC });
	plan->veneers_end = plan->next_veneer + plan->page_size;
	return plan->next_veneer ? 0 : -ERANGE;
}

static int divert(struct plan *plan, enum heap_hook hook)
{
	const struct function_entry *function = &plan->survey->functions[hook];
	struct heap_control *control = plan->image->control;
	uint64_t target = plan->base + plan->image->hooks[hook];
	struct veneer veneer;
	int err = -ERANGE;

	/* Two names for one function, as memalign and aligned_alloc may be, share the first's hook. */
	for (size_t earlier = 0; earlier < hook; earlier++) {
		if (plan->survey->functions[earlier].address == function->address) {
			control->next[hook] = control->next[earlier];
			return 0;
		}
	}

	if (plan->next_veneer + VENEER_SIZE <= plan->veneers_end)
		err = veneer_build(function, plan->next_veneer, target, &veneer);
	if (err == -ERANGE && !start_veneer_page(plan, function->address))
		err = veneer_build(function, plan->next_veneer, target, &veneer);
	if (err)
		return err;
	if (pwrite(plan->memfd, veneer.code, VENEER_SIZE,
		   (off_t)(plan->memfd_size - (plan->veneers_end - plan->next_veneer))) < 0)
		return -errno;

	plan->next_veneer += VENEER_SIZE;
	plan->injection.patches[plan->injection.patch_count++] = veneer.patch;
	control->next[hook] = veneer.original;
	control->last_patch = veneer.patch;
	if (hook >= HEAP_FIRST_OPTIONAL)
		control->optional_patches[hook - HEAP_FIRST_OPTIONAL] = veneer.patch;
	return 0;
}

static int explain_divert(const struct plan *plan, enum heap_hook hook, int err,
			  struct failure *failure)
{
	if (err == -EBUSY)
		return fail(failure, -ENOEXEC,
			    "process %d has a breakpoint or uprobe on %s(); remove it first",
			    plan->process->pid, hook_names[hook]);
	return fail(failure, -ENOEXEC,
		    "cannot divert %s() in process %d (%s); start it with 'mtectl run' instead",
		    hook_names[hook], plan->process->pid,
		    err == -ERANGE ? "no free address nearby" :
				     "its first instruction cannot be moved");
}

static int write_data(struct plan *plan)
{
	const struct mapping *stack = maps_find_named(plan->maps, "[stack]");
	struct heap_control *control = plan->image->control;

	control->page_size = plan->page_size;
	control->main_stack_top = stack ? stack->end : 0;
	if (getrandom(&control->seed, sizeof(control->seed), GRND_INSECURE) < 0 ||
	    pwrite(plan->memfd, plan->image->data, plan->image->data_filled, 0) < 0 ||
	    ftruncate(plan->memfd, (off_t)plan->memfd_size) ||
	    fcntl(plan->memfd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW))
		return -errno;
	return 0;
}

static int attempt(struct module *module, struct plan plan, struct mtectl_setting setting,
		   struct failure *failure)
{
	__cleanup(target_close) struct target target = TARGET_NONE;
	__autoclose int memfd =
		memfd_create("mtectl", MFD_CLOEXEC | MFD_ALLOW_SEALING | MFD_NOEXEC_SEAL);
	int err = memfd < 0 ? -errno : target_open(plan.process, O_RDONLY, &target);

	/* A program that was just starting may have preloaded a heap since it was inspected. */
	if (!err && remote_heap_find(&target, &(struct remote_heap){}) != -ENOENT)
		return fail(failure, -ESTALE, "process %d changed while it was examined; try again",
			    plan.process->pid);
	plan.memfd = memfd;
	plan.maps = &target.maps;
	if (!err)
		err = place_image(&plan);
	for (size_t hook = 0; hook < HEAP_HOOK_COUNT && !err; hook++) {
		err = plan.survey->functions[hook].address ? divert(&plan, hook) : 0;
		if (err)
			return explain_divert(&plan, hook, err, failure);
	}
	if (!err)
		err = write_data(&plan);
	if (err)
		return fail(failure, err, "cannot prepare the heap for process %d: %m",
			    plan.process->pid);

	err = module_inject(module, plan.process, &setting, &plan.injection, failure);
	if (err == -EBUSY)
		return fail(failure, err,
			    "process %d shares its memory with another, as during vfork; "
			    "try again",
			    plan.process->pid);
	if (err == -ESTALE || err == -EFAULT || err == -EEXIST)
		return fail(failure, err, "process %d changed while it was examined; try again",
			    plan.process->pid);
	return err;
}

int attach_heap(struct module *module, const struct process *process, struct mtectl_setting setting,
		uint32_t heap_options, bool examines_loads, struct failure *failure)
{
	__cleanup(heap_image_free) struct heap_image image = HEAP_IMAGE_NONE;
	struct survey survey;
	struct plan plan = { process, &survey, &image, .page_size = sysconf(_SC_PAGESIZE) };
	int err;

	err = survey_process(process, heap_options & HEAP_FORCED, &survey, failure);
	if (!err)
		err = heap_image_load(&image, failure);
	if (err)
		return err;
	image.control->mode = heap_switch_for(heap_options);
	image.control->linker_debug = examines_loads ? survey.linker_debug : 0;

	/* The process runs on, and may map something where we meant to. */
	for (unsigned int i = 0; i < ATTEMPTS; i++) {
		err = attempt(module, plan, setting, failure);
		if (err != -EEXIST && err != -EBUSY)
			break;
	}
	return err;
}
