// SPDX-License-Identifier: GPL-2.0-only
/*
 * Task work that the module can take back. A thread may sleep for days with
 * work queued, and that must neither pin the module nor outlive it.
 */
#include <linux/delay.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>

#include "work.h"

static DEFINE_RAW_SPINLOCK(work_lock);
/* A listed work's task is alive: exit_task_work() has yet to run it. */
static LIST_HEAD(queued);
static atomic_t unfinished;

static void finish(struct thread_work *work, bool cancelled)
{
	work->run(work, cancelled);
	atomic_dec(&unfinished);
}

static void run_in_thread(struct callback_head *head)
{
	struct thread_work *work = container_of(head, struct thread_work, head);

	scoped_guard(raw_spinlock_irqsave, &work_lock)
		list_del(&work->node);
	finish(work, false);
}

/* Fails only if @task has exited. */
int work_queue(struct thread_work *work, struct task_struct *task, thread_work_fn run,
	       enum task_work_notify_mode notify)
{
	int err;

	init_task_work(&work->head, run_in_thread);
	work->task = task;
	work->run = run;

	guard(raw_spinlock_irqsave)(&work_lock);
	err = task_work_add(task, &work->head, notify);
	if (err)
		return err;
	list_add(&work->node, &queued);
	atomic_inc(&unfinished);
	return 0;
}

/* Whether the current thread has yet to start @run. */
bool work_is_queued(thread_work_fn run)
{
	struct thread_work *work;

	if (!task_work_pending(current))
		return false;

	guard(raw_spinlock_irqsave)(&work_lock);
	list_for_each_entry(work, &queued, node)
		if (work->task == current && work->run == run)
			return true;
	return false;
}

/*
 * task_work_cancel() is not exported, so follow its rules: pi_lock keeps the
 * thread from running the list, but others may push onto it, and the thread
 * may take all of it away.
 */
static bool take_back(struct thread_work *work)
{
	struct callback_head **link = &work->task->task_works, *found;

	guard(raw_spinlock)(&work->task->pi_lock);
	while ((found = READ_ONCE(*link))) {
		if (found != &work->head)
			link = &found->next;
		else if (cmpxchg(link, found, found->next) == found)
			return true;
	}
	return false;
}

/* Cancels what @owner has queued, or everything for NULL. Started work carries on. */
void work_cancel(void *owner)
{
	struct thread_work *work, *next;
	LIST_HEAD(cancelled);

	scoped_guard(raw_spinlock_irqsave, &work_lock) {
		list_for_each_entry_safe(work, next, &queued, node)
			if ((!owner || work->owner == owner) && take_back(work))
				list_move(&work->node, &cancelled);
	}
	list_for_each_entry_safe(work, next, &cancelled, node)
		finish(work, true);
}

void work_exit(void)
{
	for (work_cancel(NULL); atomic_read(&unfinished); work_cancel(NULL))
		usleep_range(1000, 2000);
	/* The last thread has still to leave the module's text. */
	synchronize_rcu_tasks();
}
