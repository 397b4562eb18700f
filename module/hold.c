// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps a process's threads out of user space for a moment, by giving each some
 * task work that waits. Unlike a signal or a ptrace stop, this interrupts no
 * system call, so the process cannot tell.
 */
#include <linux/cgroup.h>
#include <linux/completion.h>
#include <linux/cred.h>
#include <linux/delay.h>
#include <linux/hashtable.h>
#include <linux/kref.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <asm/unistd.h>

#include "hold.h"
#include "work.h"

/* How long the other threads may be kept waiting for one that is in clone(). */
#define CLONE_TIMEOUT_MS 500

enum hold_state {
	HOLD_TIMED,
	HOLD_UNTIMED, /* lasts until hold_end() */
	HOLD_RELEASED,
	HOLD_EXPIRED,
};

struct hold {
	struct list_head node;
	struct kref refs; /* the creator's, and one for each held_thread whose work is unfinished */
	struct completion ended;
	u64 id;
	unsigned long timeout, deadline;
	unsigned long limit; /* for the deadline, if it is extended */
	kuid_t user;
	enum hold_purpose purpose;
	enum hold_state state;
	DECLARE_HASHTABLE(threads, 6); /* of held_thread; only the creator uses it */
};

struct held_thread {
	struct thread_work work;
	struct hlist_node node;
	struct task_struct *task;
};

/* A thread that is in hold_wait(). */
struct waiter {
	struct list_head node;
	struct task_struct *task;
};

/* Protects these, and the state of every hold. */
static DEFINE_SPINLOCK(holds_lock);
static LIST_HEAD(holds);
static LIST_HEAD(waiters);
static u64 last_id;

/* The time-out starts now, and hold_release() finds the hold. hold_end() must follow. */
struct hold *hold_new(enum hold_purpose purpose, unsigned int timeout_ms)
{
	struct hold *hold = kzalloc(sizeof(*hold), GFP_KERNEL_ACCOUNT);

	if (!hold)
		return NULL;
	kref_init(&hold->refs);
	init_completion(&hold->ended);
	hold->timeout = msecs_to_jiffies(timeout_ms);
	hold->deadline = jiffies + hold->timeout;
	hold->limit = hold->deadline;
	hold->user = current_uid();
	hold->purpose = purpose;

	guard(spinlock)(&holds_lock);
	hold->id = ++last_id;
	list_add_tail(&hold->node, &holds);
	return hold;
}

/* The time-out starts again whenever a hold of the same purpose and user is released. */
void hold_allow_extension(struct hold *hold, unsigned int limit_ms)
{
	guard(spinlock)(&holds_lock);
	hold->limit = jiffies + msecs_to_jiffies(limit_ms);
}

static void extend_holds_like(const struct hold *released)
{
	struct hold *hold;

	lockdep_assert_held(&holds_lock);
	list_for_each_entry(hold, &holds, node) {
		unsigned long renewed = jiffies + hold->timeout;

		if (hold->purpose == released->purpose && uid_eq(hold->user, released->user))
			WRITE_ONCE(hold->deadline,
				   time_before(renewed, hold->limit) ? renewed : hold->limit);
	}
}

static void free_hold(struct kref *refs)
{
	struct hold *hold = container_of(refs, struct hold, refs);
	struct held_thread *held;
	struct hlist_node *next;
	unsigned int bucket;

	hash_for_each_safe(hold->threads, bucket, next, held, node) {
		put_task_struct(held->task);
		kfree(held);
	}
	kfree(hold);
}

u64 hold_id(const struct hold *hold)
{
	return hold->id;
}

static long remaining_jiffies(const struct hold *hold)
{
	return max((long)(READ_ONCE(hold->deadline) - jiffies), 0L);
}

unsigned int hold_remaining_ms(const struct hold *hold)
{
	return jiffies_to_msecs(remaining_jiffies(hold));
}

/* Returns false if the hold has ended already, or its clock is stopped. */
static bool finish_timed(struct hold *hold, enum hold_state outcome)
{
	lockdep_assert_held(&holds_lock);
	if (hold->state != HOLD_TIMED)
		return false;
	hold->state = outcome;
	complete_all(&hold->ended);
	return true;
}

/* Waits until the hold ends or the thread is killed. Returns whether hold_release() ended it. */
bool hold_wait(struct hold *hold)
{
	struct waiter waiter = { .task = current };

	scoped_guard(spinlock, &holds_lock)
		list_add(&waiter.node, &waiters);

	while (!wait_for_completion_killable_timeout(&hold->ended, remaining_jiffies(hold))) {
		/* The deadline may have been extended meanwhile. */
		if (remaining_jiffies(hold))
			continue;
		scoped_guard(spinlock, &holds_lock)
			finish_timed(hold, HOLD_EXPIRED);
		/* This returns at once unless the clock was stopped. */
		wait_for_completion_killable(&hold->ended);
		break;
	}

	guard(spinlock)(&holds_lock);
	list_del(&waiter.node);
	return hold->state == HOLD_RELEASED;
}

/* From now on only hold_end() ends the hold. Returns false if it is too late for that. */
bool hold_stop_clock(struct hold *hold)
{
	guard(spinlock)(&holds_lock);
	if (hold->state != HOLD_TIMED)
		return false;
	hold->state = HOLD_UNTIMED;
	return true;
}

static void wait_in_thread(struct thread_work *work, bool cancelled)
{
	struct hold *hold = work->owner;

	if (!cancelled && !(current->flags & PF_EXITING))
		hold_wait(hold);
	kref_put(&hold->refs, free_hold);
}

static bool is_held(struct hold *hold, struct task_struct *thread)
{
	struct held_thread *held;

	hash_for_each_possible(hold->threads, held, node, (unsigned long)thread)
		if (held->task == thread)
			return true;
	return false;
}

static void add_thread(struct hold *hold, struct task_struct *thread)
{
	struct held_thread *held = kmalloc(sizeof(*held), GFP_NOWAIT | __GFP_ACCOUNT);

	if (!held)
		return;
	held->task = get_task_struct(thread);
	held->work.owner = hold;
	hash_add(hold->threads, &held->node, (unsigned long)thread);
	kref_get(&hold->refs);
	if (work_queue(&held->work, thread, wait_in_thread, TWA_RESUME))
		wait_in_thread(&held->work, true);
}

/* Tries to hold the threads that are not held yet. Returns false if there were none. */
static bool add_new_threads(struct hold *hold, struct task_struct *process)
{
	bool found = false, running = false;
	struct task_struct *thread;

	rcu_read_lock();
	for_each_thread(process, thread) {
		/* The workers of io_uring and vhost never run user code. */
		if (thread == current || thread->flags & PF_USER_WORKER || is_held(hold, thread))
			continue;
		add_thread(hold, thread);
		found = true;
		/* Pairs with the barrier of a context switch: a later one sees the work. */
		smp_mb();
		running |= READ_ONCE(thread->on_cpu);
	}
	rcu_read_unlock();
	if (running)
		kick_all_cpus_sync();
	return found;
}

/*
 * On return the threads of @process, the caller apart, run no user code. One
 * that is cloned meanwhile, or that there is no memory for, is not held.
 */
void hold_threads(struct hold *hold, struct task_struct *process)
{
	add_new_threads(hold, process);
}

static bool is_waiting(struct task_struct *thread)
{
	struct waiter *waiter;

	guard(spinlock)(&holds_lock);
	list_for_each_entry(waiter, &waiters, node)
		if (waiter->task == thread)
			return true;
	return false;
}

/*
 * A held thread is in the kernel, so its registers are saved. x8 has the number
 * of a system call from the entry on, whereas syscallno is filled in later.
 */
static bool may_be_cloning(struct task_struct *thread)
{
	struct pt_regs *regs;
	bool in_clone;

	/* Otherwise the stack could be freed, and the registers with it. */
	scoped_guard(raw_spinlock_irqsave, &thread->pi_lock) {
		if (READ_ONCE(thread->flags) & PF_EXITING)
			return false;
		regs = task_pt_regs(thread);
		in_clone = (int)READ_ONCE(regs->regs[8]) == __NR_clone ||
			   (int)READ_ONCE(regs->regs[8]) == __NR_clone3;
	}
	/* All of these are reached only on the way back to user space. */
	return in_clone && !task_is_stopped(thread) && !cgroup_task_frozen(thread) &&
	       !is_waiting(thread);
}

static bool any_may_be_cloning(struct hold *hold)
{
	struct held_thread *held;
	unsigned int bucket;

	hash_for_each(hold->threads, bucket, held, node)
		if (may_be_cloning(held->task))
			return true;
	return false;
}

/*
 * hold_threads() without the exceptions. A held thread can still finish a
 * clone() that it had begun, so this waits for those. After that the process
 * gains no thread and no child until the hold ends.
 */
int hold_every_thread(struct hold *hold, struct task_struct *process)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(CLONE_TIMEOUT_MS);

	add_new_threads(hold, process);
	/* In this order, a thread that is cloned between the two tests is found by one of them. */
	while (any_may_be_cloning(hold) || add_new_threads(hold, process)) {
		if (time_after(jiffies, deadline) || fatal_signal_pending(current))
			return -EBUSY;
		usleep_range(100, 200);
	}
	return 0;
}

void hold_end(struct hold *hold)
{
	scoped_guard(spinlock, &holds_lock)
		list_del(&hold->node);
	complete_all(&hold->ended);
	/* Most holds have no other thread, and need not search the work of every process. */
	if (kref_read(&hold->refs) > 1)
		work_cancel(hold);
	kref_put(&hold->refs, free_hold);
}

int hold_release(u64 id)
{
	struct hold *hold;

	guard(spinlock)(&holds_lock);
	list_for_each_entry(hold, &holds, node) {
		if (hold->id != id || hold->purpose == HOLD_FOR_PATCHING)
			continue;
		if (!finish_timed(hold, HOLD_RELEASED))
			break;
		extend_holds_like(hold);
		return 0;
	}
	return -ENOENT;
}

void hold_expire_all(enum hold_purpose purpose)
{
	struct hold *hold;

	guard(spinlock)(&holds_lock);
	list_for_each_entry(hold, &holds, node)
		if (hold->purpose == purpose)
			finish_timed(hold, HOLD_EXPIRED);
}
