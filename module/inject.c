// SPDX-License-Identifier: GPL-2.0-only
/*
 * Puts code into a process without running anything in it. So there is no
 * thread to catch at a safe point, no system call for seccomp to see, and no
 * state left halfway if the caller is killed.
 *
 * Whatever can sleep comes first, while the process runs: the mappings are made
 * and the pages to be patched are pinned. Then the threads are held, and the
 * words are stored through the kernel's own mapping, which cannot fail.
 */
#include <linux/file.h>
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/mman.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <asm/cacheflush.h>

#include "hold.h"
#include "inject.h"
#include "mode.h"

struct job {
	struct work_struct work;
	const struct injection *injection;
	struct task_struct *thread;
	struct mm_struct *mm;
	struct file *files[MTECTL_MAX_MAPPINGS];
	unsigned int mapped;
	int map_error;
	unsigned int pinned;
	struct page *pages[]; /* one for each patch */
};

/* Whether the process's threads and this job are the only users of the address space. */
static bool has_only_own_users(struct job *job)
{
	int users = atomic_read(&job->mm->mm_users) - 1;
	struct task_struct *thread;

	/* A thread that exits drops ->mm before its reference, so it cannot hide another user. */
	smp_rmb();
	guard(rcu)();
	for_each_thread(job->thread, thread)
		users -= READ_ONCE(thread->mm) == job->mm;
	return !users;
}

/* A vfork relative would run unheld, and get tagged pointers without the ABI for them. */
static bool is_shared(struct job *job)
{
	struct task_struct *process, *thread;

	if (has_only_own_users(job))
		return false;

	/* The other user may be only a reader of /proc. */
	guard(rcu)();
	for_each_process_thread(process, thread)
		if (READ_ONCE(thread->mm) == job->mm && !(thread->flags & PF_KTHREAD) &&
		    !same_thread_group(thread, job->thread))
			return true;
	return false;
}

static void map_files(struct work_struct *work)
{
	struct job *job = container_of(work, struct job, work);

	kthread_use_mm(job->mm);
	for (; job->mapped < job->injection->mapping_count; job->mapped++) {
		const struct mtectl_mapping *mapping = &job->injection->mappings[job->mapped];
		unsigned long address, flags = MAP_PRIVATE | MAP_FIXED_NOREPLACE;

		/* Linux 7 takes the lack of this flag to mean that there is a file. */
		if (!job->files[job->mapped])
			flags |= MAP_ANONYMOUS;
		address = vm_mmap(job->files[job->mapped], mapping->address, mapping->size,
				  mapping->prot, flags, mapping->offset);
		if (IS_ERR_VALUE(address)) {
			job->map_error = address;
			break;
		}
	}
	kthread_unuse_mm(job->mm);
}

static void unmap_files(struct work_struct *work)
{
	struct job *job = container_of(work, struct job, work);
	const struct mtectl_mapping *mappings = job->injection->mappings;

	kthread_use_mm(job->mm);
	while (job->mapped--)
		vm_munmap(mappings[job->mapped].address, mappings[job->mapped].size);
	kthread_unuse_mm(job->mm);
}

/* vm_mmap() acts on the caller's address space, and only a kernel thread can borrow one. */
static void run_in_worker(struct job *job, work_func_t function)
{
	INIT_WORK(&job->work, function);
	queue_work(system_long_wq, &job->work);
	flush_work(&job->work);
}

/*
 * A write pin gives the process its own copy of the page, and makes fork() copy
 * it for the child. So a later store reaches this process and no other.
 */
static int pin_page(struct job *job, unsigned long address)
{
	struct page **page = &job->pages[job->pinned];
	int locked = 1;
	long count;

	if (mmap_read_lock_killable(job->mm))
		return -EINTR;
	count = pin_user_pages_remote(job->mm, address, 1, FOLL_FORCE | FOLL_WRITE, page, &locked);
	if (locked)
		mmap_read_unlock(job->mm);
	if (count != 1)
		return count == -ENOMEM || count == -EINTR ? count : -EFAULT;
	job->pinned++;
	return folio_test_anon(page_folio(*page)) ? 0 : -EFAULT;
}

static int pin_pages(struct job *job)
{
	while (job->pinned < job->injection->patch_count) {
		int err = pin_page(job, job->injection->patches[job->pinned].address & PAGE_MASK);

		if (err)
			return err;
	}
	return 0;
}

/* Atomic, because a system call of the process may be writing to data. */
static bool replace_word(struct job *job, unsigned int index, u32 expected, u32 replacement)
{
	u32 *word = page_address(job->pages[index]) +
		    offset_in_page(job->injection->patches[index].address);

	if (cmpxchg(word, expected, replacement) != expected)
		return false;
	caches_clean_inval_pou((unsigned long)word, (unsigned long)(word + 1));
	return true;
}

static int replace_words(struct job *job)
{
	const struct mtectl_patch *patches = job->injection->patches;
	unsigned int done;
	int err = 0;

	for (done = 0; done < job->pinned; done++) {
		if (!replace_word(job, done, patches[done].expected, patches[done].replacement)) {
			err = -ESTALE;
			break;
		}
	}
	while (err && done--)
		replace_word(job, done, patches[done].replacement, patches[done].expected);
	/* An instruction cache may be indexed by the process's address and not by ours. */
	if (job->pinned)
		icache_inval_all_pou();
	return err;
}

static int commit(struct job *job, struct hold *hold)
{
	int err;

	/* The architecture does not allow most instructions to change under a running CPU. */
	err = hold_every_thread(hold, job->thread);
	if (err)
		return err;
	if (is_shared(job) || !hold_stop_clock(hold))
		return -EBUSY;

	err = replace_words(job);
	if (err)
		return err;
	if (job->injection->setting)
		mode_set(job->thread, job->injection->setting);
	return 0;
}

static int map_and_patch(struct job *job)
{
	struct hold *hold;
	int err;

	if (job->injection->mapping_count)
		run_in_worker(job, map_files);
	if (job->map_error)
		return job->map_error;
	err = pin_pages(job);
	if (err)
		return err;

	hold = hold_new(HOLD_FOR_PATCHING, MTECTL_HOLD_TIMEOUT_MS);
	if (!hold)
		return -ENOMEM;
	err = commit(job, hold);
	hold_end(hold);
	return err;
}

static int run_job(struct job *job)
{
	int err;

	job->mm = get_task_mm(job->thread);
	if (!job->mm)
		return -ESRCH;

	/* commit() has the test that counts. This one spares the process a hold in vain. */
	err = is_shared(job) ? -EBUSY : map_and_patch(job);
	unpin_user_pages_dirty_lock(job->pages, job->pinned, true);
	if (err && job->mapped)
		run_in_worker(job, unmap_files);
	mmput(job->mm);
	return err;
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
	struct job *job = kvzalloc(struct_size(job, pages, injection->patch_count), GFP_KERNEL);
	unsigned int i;
	int err;

	if (!job)
		return -ENOMEM;
	job->injection = injection;
	job->thread = thread;
	err = take_arguments(job);
	if (!err)
		err = run_job(job);

	for (i = 0; i < injection->mapping_count; i++)
		if (job->files[i])
			fput(job->files[i]);
	kvfree(job);
	return err;
}
