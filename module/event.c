// SPDX-License-Identifier: GPL-2.0-only
/*
 * Holds a thread that has run exec, made a load call or installed a seccomp
 * filter, until the listener has dealt with it. The probes cannot sleep, so they
 * queue task work, which runs before the thread is back in user space.
 * uapi/mtectl.h specifies the events.
 */
#include <linux/compat.h>
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/netlink.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/seccomp.h>
#include <linux/slab.h>
#include <asm/unistd.h>

#include "compat.h"
#include "event.h"
#include "hold.h"
#include "mode.h"
#include "probe.h"
#include "trace.h"
#include "work.h"

#define ALL_KINDS (BIT(MTECTL_EVENT_EXEC) | BIT(MTECTL_EVENT_LOAD) | BIT(MTECTL_EVENT_FILTER))

struct pending_event {
	struct thread_work work;
	unsigned long seccomp_state; /* before the system call */
	bool all_threads;
};

/* The netlink socket that answers events. It holds a reference to the module. */
static struct {
	const struct net *net; /* NULL if there is none */
	u32 port;
	u32 kinds;
} listener;
static DEFINE_MUTEX(listener_lock);

static atomic64_t missed;

static bool is_listened_for(enum mtectl_event_kind kind)
{
	return READ_ONCE(listener.kinds) & BIT(kind);
}

static struct mtectl_event describe(enum mtectl_event_kind kind)
{
	return (struct mtectl_event){ .pid_inode = task_tgid(current)->ino, .kind = kind };
}

/* Returns whether the listener answered in time, and takes the wait from @budget_ms. */
static bool ask_listener(enum mtectl_event_kind kind, bool all_threads, unsigned int *budget_ms)
{
	struct mtectl_event event = describe(kind);
	bool answered = false;
	struct hold *hold;

	if (!*budget_ms || is_global_init(current))
		return false;
	hold = hold_new(HOLD_FOR_EVENT, *budget_ms);
	if (!hold)
		return false;

	/* Tested after hold_new(): a listener that goes away later ends this hold. */
	if (is_listened_for(kind)) {
		/* If a thread escapes, the listener can still mend the others. */
		if (all_threads)
			hold_every_thread(hold, current);
		event.hold = hold_id(hold);
		trace_mtectl_event(&event);
	}
	if (event.accepted)
		answered = hold_wait(hold);
	*budget_ms = hold_remaining_ms(hold);
	hold_end(hold);
	return answered;
}

static void report_missed(enum mtectl_event_kind kind)
{
	struct mtectl_event event = describe(kind);

	/* A process that is being killed runs no more code. */
	if (fatal_signal_pending(current))
		return;
	if (kind == MTECTL_EVENT_LOAD)
		mode_stop_checks(MTE_CTRL_UNANSWERED);
	atomic64_inc(&missed);
	trace_mtectl_event(&event);
}

static void deliver(enum mtectl_event_kind kind, bool all_threads)
{
	unsigned int budget_ms = MTECTL_EVENT_TIMEOUT_MS;
	bool is_starting = kind == MTECTL_EVENT_EXEC || mode_is_starting(&budget_ms);

	if (!ask_listener(kind, all_threads, &budget_ms))
		report_missed(kind);
	if (is_starting)
		mode_set_starting(kind != MTECTL_EVENT_LOAD, budget_ms);
}

static bool is_due(bool cancelled)
{
	return !cancelled && !(current->flags & PF_EXITING);
}

static void deliver_exec(struct thread_work *work, bool cancelled)
{
	kfree(container_of(work, struct pending_event, work));
	if (is_due(cancelled))
		deliver(MTECTL_EVENT_EXEC, false);
}

static void deliver_load(struct thread_work *work, bool cancelled)
{
	kfree(container_of(work, struct pending_event, work));
	if (is_due(cancelled))
		deliver(MTECTL_EVENT_LOAD, false);
}

static void deliver_filter(struct thread_work *work, bool cancelled)
{
	struct pending_event *pending __free(kfree) =
		container_of(work, struct pending_event, work);

	if (!is_due(cancelled))
		return;
	/* The call may have failed, or only asked what the kernel supports. */
	if (current_seccomp_state() != pending->seccomp_state)
		deliver(MTECTL_EVENT_FILTER, pending->all_threads);
}

static bool queue_event(thread_work_fn run, bool all_threads)
{
	struct pending_event *pending = kzalloc(sizeof(*pending), GFP_ATOMIC | __GFP_NOWARN);

	if (!pending)
		return false;
	pending->seccomp_state = current_seccomp_state();
	pending->all_threads = all_threads;
	if (!work_queue(&pending->work, current, run, TWA_RESUME))
		return true;
	kfree(pending);
	return false;
}

/* sched:sched_process_exec. It is attached only while the listener wants execs. */
static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm)
{
	struct mtectl_event event = describe(MTECTL_EVENT_EXEC);

	if (is_compat_task())
		return;
	trace_mtectl_exec(&event);
	if (event.accepted && !queue_event(deliver_exec, false))
		report_missed(MTECTL_EVENT_EXEC);
}

/* mmap:vm_unmapped_area. do_mmap() looks for an address before it checks the mapping's type. */
static void on_unmapped_area(void *data, unsigned long address, struct vm_unmapped_area_info *info)
{
	const struct pt_regs *regs = current_pt_regs();

	if (likely((int)regs->regs[4] != MTECTL_LOAD_FD) || regs->syscallno != __NR_mmap)
		return;
	/* A worker has a copy of another thread's registers, and a search may be made twice. */
	if (current->flags & (PF_KTHREAD | PF_USER_WORKER) || is_compat_task() ||
	    work_is_queued(deliver_load))
		return;
	if (!queue_event(deliver_load, false))
		report_missed(MTECTL_EVENT_LOAD);
}

/* On entry to seccomp() and to prctl(PR_SET_SECCOMP). */
static int on_seccomp(struct kprobe *probe, struct pt_regs *kernel)
{
	const struct pt_regs *regs = current_pt_regs();
	bool syncs = regs->syscallno == __NR_seccomp && regs->regs[1] & SECCOMP_FILTER_FLAG_TSYNC;
	unsigned int budget_ms;

	if (!is_listened_for(MTECTL_EVENT_FILTER))
		return 0;
	if (!test_thread_flag(TIF_TAGGED_ADDR) && !mode_is_starting(&budget_ms))
		return 0;
	if (!queue_event(deliver_filter, syncs))
		report_missed(MTECTL_EVENT_FILTER);
	return 0;
}

static struct probe exec_probe = { .name = "sched_process_exec", .function = on_exec };
static struct probe load_probe = { .name = "vm_unmapped_area", .function = on_unmapped_area };

static struct kprobe *filter_kprobes[] = {
	&(struct kprobe){ .symbol_name = "__arm64_sys_seccomp", .pre_handler = on_seccomp },
	&(struct kprobe){ .symbol_name = "prctl_set_seccomp", .pre_handler = on_seccomp },
};

static int attach_filter_kprobes(void)
{
	if (!IS_ENABLED(CONFIG_SECCOMP))
		return 0;
	return register_kprobes(filter_kprobes, ARRAY_SIZE(filter_kprobes));
}

static void detach_filter_kprobes(void)
{
	if (IS_ENABLED(CONFIG_SECCOMP))
		unregister_kprobes(filter_kprobes, ARRAY_SIZE(filter_kprobes));
}

static int set_kinds(u32 kinds)
{
	bool had_execs = is_listened_for(MTECTL_EVENT_EXEC);
	bool wants_execs = kinds & BIT(MTECTL_EVENT_EXEC);

	lockdep_assert_held(&listener_lock);
	if (wants_execs && !had_execs) {
		int err = probe_attach(&exec_probe);

		if (err)
			return err;
	}
	WRITE_ONCE(listener.kinds, kinds);
	if (!kinds)
		hold_expire_all(HOLD_FOR_EVENT);
	if (had_execs && !wants_execs)
		probe_detach(&exec_probe);
	return 0;
}

static bool is_listener(const struct net *net, u32 port)
{
	return READ_ONCE(listener.net) == net && READ_ONCE(listener.port) == port;
}

int event_listen(const struct net *net, u32 port, u32 kinds)
{
	int err;

	if (kinds & ~ALL_KINDS)
		return -EINVAL;

	guard(mutex)(&listener_lock);
	if (listener.net)
		return is_listener(net, port) ? set_kinds(kinds) : -EBUSY;
	err = set_kinds(kinds);
	if (err)
		return err;
	__module_get(THIS_MODULE);
	WRITE_ONCE(listener.port, port);
	WRITE_ONCE(listener.net, net);
	return 0;
}

static int on_socket_closed(struct notifier_block *block, unsigned long what, void *data)
{
	const struct netlink_notify *closed = data;

	if (what != NETLINK_URELEASE || closed->protocol != NETLINK_GENERIC ||
	    !is_listener(closed->net, closed->portid))
		return NOTIFY_DONE;

	guard(mutex)(&listener_lock);
	/* The port is free already, so another socket may have taken it and closed too. */
	if (!is_listener(closed->net, closed->portid))
		return NOTIFY_DONE;
	set_kinds(0);
	WRITE_ONCE(listener.net, NULL);
	/* The module's text stays, because event_exit() waits for running notifiers. */
	module_put(THIS_MODULE);
	return NOTIFY_OK;
}

static struct notifier_block socket_notifier = { .notifier_call = on_socket_closed };

u64 event_count_missed(void)
{
	return atomic64_read(&missed);
}

int event_init(void)
{
	int err = attach_filter_kprobes();

	if (err)
		return err;
	err = probe_attach(&load_probe);
	if (err)
		goto remove_kprobes;
	err = netlink_register_notifier(&socket_notifier);
	if (err)
		goto remove_probe;
	return 0;

remove_probe:
	probe_detach(&load_probe);
remove_kprobes:
	detach_filter_kprobes();
	return err;
}

void event_exit(void)
{
	netlink_unregister_notifier(&socket_notifier);
	probe_detach(&load_probe);
	detach_filter_kprobes();
}
