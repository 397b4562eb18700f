// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps a process's threads out of user space for a moment. Unlike a signal or
 * a ptrace stop, this interrupts no system call, so the process cannot tell.
 */
#include <linux/completion.h>
#include <linux/kref.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "hold.h"
#include "uapi/mtectl.h"
#include "work.h"

struct hold {
	struct list_head node;
	struct kref refs;
	struct completion released;
	u64 id;
};

static DEFINE_SPINLOCK(holds_lock);
static LIST_HEAD(holds);

/* From now on hold_release() finds it; hold_end() must follow. */
struct hold *hold_new(u64 id)
{
	struct hold *hold = kmalloc(sizeof(*hold), GFP_KERNEL_ACCOUNT);

	if (!hold)
		return NULL;
	kref_init(&hold->refs);
	init_completion(&hold->released);
	hold->id = id;

	guard(spinlock)(&holds_lock);
	list_add_tail(&hold->node, &holds);
	return hold;
}

static void free_hold(struct kref *refs)
{
	kfree(container_of(refs, struct hold, refs));
}

void hold_wait(struct hold *hold)
{
	wait_for_completion_killable_timeout(&hold->released,
					     msecs_to_jiffies(MTECTL_HOLD_TIMEOUT_MS));
}

static void park(struct thread_work *work, bool cancelled)
{
	struct hold *hold = work->owner;

	if (!cancelled && !(current->flags & PF_EXITING))
		hold_wait(hold);
	kref_put(&hold->refs, free_hold);
	kfree(work);
}

/*
 * On return no thread of @process, the caller apart, runs user code. A thread
 * that is cloned meanwhile, or that there is no memory for, is not held.
 */
void hold_threads(struct hold *hold, struct task_struct *process)
{
	struct task_struct *thread;

	rcu_read_lock();
	for_each_thread(process, thread) {
		struct thread_work *work;

		if (thread == current || thread->flags & PF_USER_WORKER)
			continue;
		work = kmalloc(sizeof(*work), GFP_NOWAIT | __GFP_ACCOUNT);
		if (!work)
			break;
		work->owner = hold;
		kref_get(&hold->refs);
		if (work_queue(work, thread, park, TWA_RESUME))
			park(work, true);
	}
	rcu_read_unlock();
	kick_all_cpus_sync();
}

void hold_end(struct hold *hold)
{
	scoped_guard(spinlock, &holds_lock)
		list_del(&hold->node);
	complete_all(&hold->released);
	/* Most faults hold nobody, and need not search the work of every process. */
	if (kref_read(&hold->refs) > 1)
		work_cancel(hold);
	kref_put(&hold->refs, free_hold);
}

int hold_release(u64 id)
{
	struct hold *hold;

	guard(spinlock)(&holds_lock);
	list_for_each_entry(hold, &holds, node) {
		if (id && hold->id == id) {
			complete_all(&hold->released);
			return 0;
		}
	}
	return -ENOENT;
}
