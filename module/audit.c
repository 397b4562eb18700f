// SPDX-License-Identifier: GPL-2.0-only
/*
 * Audit mode lets a bad access through by setting PSTATE.TCO, which turns off
 * all of the thread's checks. This file makes sure that they come back.
 */
#include <linux/ptrace.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>

#include "audit.h"
#include "compat.h"
#include "probe.h"
#include "work.h"

/* Bounds both what goes unseen and what a bug in a hot loop costs. */
#define PAUSE_NS (4 * NSEC_PER_MSEC)

struct pause {
	struct thread_work work;
	struct hrtimer timer;
	struct list_head node;
	struct task_struct *thread;
	struct user_pt_regs at_fault;
};

static DEFINE_RAW_SPINLOCK(pauses_lock);
static LIST_HEAD(pauses);

static void end_pause(struct pause *pause)
{
	put_task_struct(pause->thread);
	scoped_guard(raw_spinlock_irqsave, &pauses_lock)
		list_del(&pause->node);
	kfree(pause);
}

static void resume_checks(struct thread_work *work, bool cancelled)
{
	struct pause *pause = container_of(work, struct pause, work);

	/* With every register as it was, the access is yet to be made, and would count twice. */
	if (!cancelled &&
	    !memcmp(current_pt_regs(), &pause->at_fault, offsetof(struct user_pt_regs, pstate))) {
		hrtimer_start(&pause->timer, PAUSE_NS, HRTIMER_MODE_REL);
		return;
	}

	/* If cancelled, the thread is in the kernel; pi_lock keeps it from dying there. */
	scoped_guard(raw_spinlock_irqsave, &pause->thread->pi_lock)
		if (READ_ONCE(pause->thread->__state) != TASK_DEAD)
			task_pt_regs(pause->thread)->pstate &= ~PSR_TCO_BIT;
	end_pause(pause);
}

static enum hrtimer_restart time_is_up(struct hrtimer *timer)
{
	struct pause *pause = container_of(timer, struct pause, timer);

	if (work_queue(&pause->work, pause->thread, resume_checks, TWA_RESUME))
		end_pause(pause);
	return HRTIMER_NORESTART;
}

/* TCO alone does not tell: a program may set it too. */
bool audit_is_paused(void)
{
	struct pause *pause;

	if (!current->mm || !(current_pt_regs()->pstate & PSR_TCO_BIT))
		return false;

	guard(raw_spinlock_irqsave)(&pauses_lock);
	list_for_each_entry(pause, &pauses, node)
		if (pause->thread == current)
			return true;
	return false;
}

/* A program can clear TCO and fault again, and must not get a timer for each time. */
static bool rejoin_pause(void)
{
	struct pause *pause;

	guard(raw_spinlock_irqsave)(&pauses_lock);
	list_for_each_entry(pause, &pauses, node) {
		if (pause->thread == current) {
			pause->at_fault = current_pt_regs()->user_regs;
			current_pt_regs()->pstate |= PSR_TCO_BIT;
			return true;
		}
	}
	return false;
}

/* Without memory the thread simply faults again. */
void audit_pause_checks(void)
{
	struct pause *pause = rejoin_pause() ? NULL : kzalloc(sizeof(*pause), GFP_KERNEL_ACCOUNT);

	if (!pause)
		return;
	pause->thread = get_task_struct(current);
	pause->at_fault = current_pt_regs()->user_regs;
	current_pt_regs()->pstate |= PSR_TCO_BIT;

	scoped_guard(raw_spinlock_irqsave, &pauses_lock)
		list_add(&pause->node, &pauses);
	hrtimer_setup(&pause->timer, time_is_up, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	hrtimer_start(&pause->timer, PAUSE_NS, HRTIMER_MODE_REL);
}

/* A signal frame would keep TCO, and sigreturn restore it after the pause is over. */
static void before_signal(void *data, int signal, struct kernel_siginfo *info,
			  struct k_sigaction *action)
{
	if (audit_is_paused())
		current_pt_regs()->pstate &= ~PSR_TCO_BIT;
}

/* A child would keep TCO, and has no pause to end. */
static void after_clone(void *data, struct task_struct *child, u64 clone_flags)
{
	if (audit_is_paused())
		task_pt_regs(child)->pstate &= ~PSR_TCO_BIT;
}

static struct probe signal_probe = { .name = "signal_deliver", .function = before_signal };
static struct probe clone_probe = { .name = "task_newtask", .function = after_clone };

int audit_init(void)
{
	int err = probe_attach(&signal_probe);

	if (err)
		return err;
	err = probe_attach(&clone_probe);
	if (err)
		probe_detach(&signal_probe);
	return err;
}

static bool any_pause(void)
{
	guard(raw_spinlock_irqsave)(&pauses_lock);
	return !list_empty(&pauses);
}

/* No new fault can arrive. Each round ends the pauses whose timers have fired. */
void audit_exit(void)
{
	do
		work_exit();
	while (any_pause());
	work_exit();
	probe_detach(&clone_probe);
	probe_detach(&signal_probe);
}
