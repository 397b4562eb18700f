// SPDX-License-Identifier: GPL-2.0-only
/*
 * Puts code into a process without running anything in it. So there is no
 * thread to catch at a safe point, no system call for seccomp to see, and no
 * state left halfway if the caller is killed.
 */
#include <linux/file.h>
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/mman.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/workqueue.h>

#include "hold.h"
#include "inject.h"
#include "mode.h"

struct job {
	struct work_struct work;
	const struct injection *injection;
	struct task_struct *thread;
	struct mm_struct *mm;
	struct file *files[MTECTL_MAX_MAPPINGS];
	int err;
};

/* A vfork relative would get tagged pointers without the ABI for them. */
static bool is_shared(struct job *job)
{
	struct task_struct *process;

	guard(rcu)();
	for_each_process(process)
		if (READ_ONCE(process->mm) == job->mm && !(process->flags & PF_KTHREAD) &&
		    !same_thread_group(process, job->thread))
			return true;
	return false;
}

static bool access_instruction(struct job *job, u64 address, u32 instruction[1], unsigned int flags)
{
	return access_process_vm(job->thread, address, instruction, sizeof(u32),
				 FOLL_FORCE | flags) == sizeof(u32);
}

/* Writing an instruction over itself takes the page fault now, while threads still run. */
static int prepare_patch(struct job *job, const struct mtectl_patch *patch)
{
	u32 found;

	if (!access_instruction(job, patch->address, &found, 0))
		return -EFAULT;
	if (found != patch->expected)
		return -ESTALE;
	return access_instruction(job, patch->address, &found, FOLL_WRITE) ? 0 : -EFAULT;
}

static int apply_patches(struct job *job)
{
	const struct injection *injection = job->injection;
	struct hold *hold;
	unsigned int i;
	int err = 0;

	for (i = 0; i < injection->patch_count && !err; i++)
		err = prepare_patch(job, &injection->patches[i]);
	if (err)
		return err;
	hold = hold_new(0);
	if (!hold)
		return -ENOMEM;

	/* The architecture does not allow these instructions to change under a running CPU. */
	hold_threads(hold, job->thread);
	mode_set(job->thread, &injection->setting);
	/*
	 * The pages are present and private by now, so a write fails only if the
	 * process is dying or has unmapped its own allocator.
	 */
	for (i = 0; i < injection->patch_count; i++) {
		u32 instruction = injection->patches[i].replacement;

		if (!access_instruction(job, injection->patches[i].address, &instruction,
					FOLL_WRITE))
			break;
	}
	hold_end(hold);
	return 0;
}

static void inject_from_worker(struct work_struct *work)
{
	struct job *job = container_of(work, struct job, work);
	const struct mtectl_mapping *mappings = job->injection->mappings;
	unsigned int mapped;

	kthread_use_mm(job->mm);
	for (mapped = 0; mapped < job->injection->mapping_count; mapped++) {
		const struct mtectl_mapping *mapping = &mappings[mapped];
		unsigned long address;

		address =
			vm_mmap(job->files[mapped], mapping->address, mapping->size, mapping->prot,
				MAP_PRIVATE | MAP_FIXED_NOREPLACE, mapping->offset);
		if (IS_ERR_VALUE(address)) {
			job->err = address;
			break;
		}
	}
	if (!job->err)
		job->err = apply_patches(job);
	while (job->err && mapped--)
		vm_munmap(mappings[mapped].address, mappings[mapped].size);
	kthread_unuse_mm(job->mm);
}

/* vm_mmap() acts on the caller's address space, and only a kernel thread can borrow one. */
static int run_job(struct job *job)
{
	job->mm = get_task_mm(job->thread);
	if (!job->mm)
		return -ESRCH;

	if (is_shared(job)) {
		job->err = -EBUSY;
	} else {
		INIT_WORK_ONSTACK(&job->work, inject_from_worker);
		queue_work(system_long_wq, &job->work);
		flush_work(&job->work);
		destroy_work_on_stack(&job->work);
	}
	mmput(job->mm);
	return job->err;
}

static int take_arguments(struct job *job)
{
	const struct injection *injection = job->injection;
	unsigned int i;

	for (i = 0; i < injection->patch_count; i++)
		if (!IS_ALIGNED(injection->patches[i].address, sizeof(u32)))
			return -EINVAL;

	for (i = 0; i < injection->mapping_count; i++) {
		const struct mtectl_mapping *mapping = &injection->mappings[i];

		if (mapping->prot & ~(PROT_READ | PROT_WRITE | PROT_EXEC))
			return -EINVAL;
		if (mapping->fd == -1)
			continue;
		job->files[i] = fget(mapping->fd);
		if (!job->files[i])
			return -EBADF;
	}
	return 0;
}

/* The caller holds exec_update_lock, so @thread keeps its address space or exits. */
int inject(struct task_struct *thread, const struct injection *injection)
{
	struct job job = { .injection = injection, .thread = thread };
	int err = take_arguments(&job) ?: run_job(&job);
	unsigned int i;

	for (i = 0; i < injection->mapping_count; i++)
		if (job.files[i])
			fput(job.files[i]);
	return err;
}
