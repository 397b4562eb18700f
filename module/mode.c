// SPDX-License-Identifier: GPL-2.0-only
/*
 * The tag check mode of whole processes.
 *
 * The kernel derives SCTLR_EL1.TCF0 and GCR_EL1 from thread.mte_ctrl at every
 * context switch. So writing that field is enough for a thread that is off its
 * CPU, and a running one needs the registers reloaded by IPI.
 */
#include <linux/bitfield.h>
#include <linux/cpufeature.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/sched/signal.h>
#include <linux/smp.h>

#include "compat.h"
#include "mode.h"
#include "probe.h"

#define TCF_BITS (MTE_CTRL_TCF_SYNC | MTE_CTRL_TCF_ASYNC | MTE_CTRL_TCF_ASYMM)
#define START_BITS (MTE_CTRL_STARTING | MTE_CTRL_START_BUDGET)
#define SETTING_BITS (TCF_BITS | MTE_CTRL_AUDIT | MTE_CTRL_UNANSWERED | MTE_CTRL_REPAIRED)
#define TAGS_EXCLUDED ((u64)MTE_CTRL_GCR_USER_EXCL_MASK << MTE_CTRL_GCR_USER_EXCL_SHIFT)
#define ONLY_TAG_0_EXCLUDED BIT_ULL(MTE_CTRL_GCR_USER_EXCL_SHIFT)

static const u64 tcf_bit[] = {
	[MTECTL_CHECK_OFF] = 0,
	[MTECTL_CHECK_SYNC] = MTE_CTRL_TCF_SYNC,
	[MTECTL_CHECK_ASYNC] = MTE_CTRL_TCF_ASYNC,
	[MTECTL_CHECK_ASYMM] = MTE_CTRL_TCF_ASYMM,
};

static struct file *abi_sysctl;

/*
 * siglock orders changes against each other, against inherit_mode() and against
 * the process-wide prctl of a patched kernel. Returns NULL if no thread is left.
 */
static struct sighand_struct *lock_threads(struct task_struct *process)
{
	struct sighand_struct *sighand;
	struct task_struct *thread;

	guard(rcu)();
	for_each_thread(process, thread) {
		/* The memory stays a sighand_struct under RCU, but may become another's. */
		while ((sighand = rcu_dereference(thread->sighand))) {
			spin_lock_irq(&sighand->siglock);
			if (sighand == rcu_access_pointer(thread->sighand))
				return sighand;
			spin_unlock_irq(&sighand->siglock);
		}
	}
	return NULL;
}

static void unlock_threads(struct sighand_struct *sighand)
{
	if (sighand)
		spin_unlock_irq(&sighand->siglock);
}

DEFINE_CLASS(threads_locked, struct sighand_struct *, unlock_threads(_T), lock_threads(process),
	     struct task_struct *process)

enum mtectl_check mode_of_thread(struct task_struct *thread)
{
	u64 bits = READ_ONCE(thread->thread.mte_ctrl) & TCF_BITS;
	enum mtectl_check mode;

	for (mode = 0; mode < ARRAY_SIZE(tcf_bit); mode++)
		if (bits == tcf_bit[mode])
			return mode;
	/* The thread allows several modes, and its CPU chose this one. */
	return FIELD_GET(SCTLR_EL1_TCF0_MASK, READ_ONCE(thread->thread.sctlr_user));
}

/* The sysctl's variable is private to the kernel, and the caller's own /proc may be a fake. */
static bool is_abi_disabled(void)
{
	const struct cred *own = override_creds(abi_sysctl->f_cred);
	loff_t position = 0;
	char value = '0';

	kernel_read(abi_sysctl, &value, 1, &position);
	revert_creds(own);
	return value != '0';
}

/* The sysctl keeps new processes out. Those that have tagged pointers can still change mode. */
static bool may_have_abi(struct task_struct *process)
{
	struct mtectl_state state;

	if (test_tsk_thread_flag(process, TIF_TAGGED_ADDR) || !is_abi_disabled())
		return true;
	mode_get(process, &state);
	return state.flags & MTECTL_STATE_TAGGED_ADDR;
}

static int refuse(int err, const char *text, const char **reason)
{
	*reason = text;
	return err;
}

/* Returns 0, or an error with its @reason. */
int mode_check_setting(struct task_struct *process, const struct mtectl_setting *setting,
		       const char **reason)
{
	if (setting->mode >= ARRAY_SIZE(tcf_bit))
		return refuse(-EINVAL, "unknown mode", reason);
	if (setting->flags & ~(MTECTL_SET_AUDIT | MTECTL_SET_ONCE))
		return refuse(-EINVAL, "unknown flag", reason);
	if (setting->mode == MTECTL_CHECK_ASYMM && !cpu_have_named_feature(MTE3))
		return refuse(-EOPNOTSUPP, "the CPU has no asymmetric mode", reason);
	if (!may_have_abi(process))
		return refuse(
			-EOPNOTSUPP,
			"tagged addresses are turned off; run 'sysctl abi.tagged_addr_disabled=0'",
			reason);
	return 0;
}

static void read_state(struct task_struct *process, struct mtectl_state *state)
{
	struct task_struct *thread;

	*state = (struct mtectl_state){};
	guard(rcu)();
	for_each_thread(process, thread) {
		u32 audit = mode_is_audit(thread) ? MTECTL_STATE_AUDIT : 0;
		u32 mode = mode_of_thread(thread);

		/* A new thread gets its mode from inherit_mode() before it runs. */
		if (thread->flags & PF_EXITING || READ_ONCE(thread->__state) == TASK_NEW)
			continue;
		if (!state->threads++) {
			state->mode = mode;
			state->flags = audit;
		} else if (mode != state->mode || audit != (state->flags & MTECTL_STATE_AUDIT)) {
			state->flags |= MTECTL_STATE_MIXED;
		}
		if (test_tsk_thread_flag(thread, TIF_TAGGED_ADDR))
			state->flags |= MTECTL_STATE_TAGGED_ADDR;
		if (READ_ONCE(thread->thread.mte_ctrl) & MTE_CTRL_UNANSWERED)
			state->flags |= MTECTL_STATE_UNANSWERED;
		if (READ_ONCE(thread->thread.mte_ctrl) & MTE_CTRL_STRIPPED)
			state->flags |= MTECTL_STATE_STRIPPED;
		if (READ_ONCE(thread->ptrace))
			state->flags |= MTECTL_STATE_TRACED;
	}
}

void mode_get(struct task_struct *process, struct mtectl_state *state)
{
	CLASS(threads_locked, lock)(process);

	read_state(process, state);
}

/* Interrupts are off, so this cannot meet a context switch halfway. */
static void reload_registers(void *signal)
{
	u64 tcf, excluded;

	if (signal && current->signal != signal)
		return;

	tcf = FIELD_PREP(SCTLR_EL1_TCF0_MASK, mode_of_thread(current));
	current->thread.sctlr_user = (current->thread.sctlr_user & ~SCTLR_EL1_TCF0_MASK) | tcf;
	sysreg_clear_set(sctlr_el1, SCTLR_EL1_TCF0_MASK, tcf);
	/* Hardware KASAN owns GCR_EL1 in the kernel, and reloads it on the way out. */
	if (!kasan_hw_tags_enabled()) {
		excluded = FIELD_GET(TAGS_EXCLUDED, current->thread.mte_ctrl);
		write_sysreg_s(excluded | SYS_GCR_EL1_RRND, SYS_GCR_EL1);
	}
	forget_published_mode();
	isb();
}

static void write_thread(struct task_struct *thread, u64 bits)
{
	u64 ctrl = READ_ONCE(thread->thread.mte_ctrl) & ~(SETTING_BITS | START_BITS);

	/* Its next stripped pointer might cause an asynchronous fault, which would kill. */
	if (ctrl & MTE_CTRL_STRIPPED)
		bits &= ~TCF_BITS;
	/* With the default mask IRG gives only 0. A mask that the program chose stays. */
	if ((ctrl & TAGS_EXCLUDED) == TAGS_EXCLUDED)
		ctrl = (ctrl & ~TAGS_EXCLUDED) | ONLY_TAG_0_EXCLUDED;
	WRITE_ONCE(thread->thread.mte_ctrl, ctrl | bits);
	if (!test_tsk_thread_flag(thread, TIF_TAGGED_ADDR))
		set_tsk_thread_flag(thread, TIF_TAGGED_ADDR);
}

static bool is_chosen(struct task_struct *process)
{
	struct mtectl_state state;

	read_state(process, &state);
	return state.mode != MTECTL_CHECK_OFF ||
	       state.flags & (MTECTL_STATE_MIXED | MTECTL_STATE_TAGGED_ADDR);
}

static void write_process(struct task_struct *process, const struct mtectl_setting *setting)
{
	CLASS(threads_locked, lock)(process);
	u64 bits = tcf_bit[setting->mode];
	struct task_struct *thread;

	if (setting->flags & MTECTL_SET_ONCE && is_chosen(process))
		return;
	if (setting->flags & MTECTL_SET_AUDIT)
		bits |= MTE_CTRL_AUDIT;

	guard(rcu)();
	for_each_thread(process, thread)
		write_thread(thread, bits);
}

/* @setting has passed mode_check_setting(). */
void mode_set(struct task_struct *process, const struct mtectl_setting *setting)
{
	write_process(process, setting);
	on_each_cpu(reload_registers, process->signal, true);
}

/* Changes only the threads that have checks, and returns whether there were any. */
static bool write_checks(u64 bits)
{
	CLASS(threads_locked, lock)(current);
	struct task_struct *thread;
	bool changed = false;

	guard(rcu)();
	for_each_thread(current, thread) {
		u64 ctrl = READ_ONCE(thread->thread.mte_ctrl);

		if (!(ctrl & TCF_BITS))
			continue;
		WRITE_ONCE(thread->thread.mte_ctrl, (ctrl & ~TCF_BITS) | bits);
		changed = true;
	}
	return changed;
}

/* Returns false if there were no checks. Interrupts must be on. */
bool mode_stop_checks(u64 note)
{
	if (!write_checks(note))
		return false;
	on_each_cpu(reload_registers, current->signal, true);
	return true;
}

/* Threads without checks stay so. */
void mode_make_sync(u64 note)
{
	if (write_checks(MTE_CTRL_TCF_SYNC | note))
		on_each_cpu(reload_registers, current->signal, true);
}

void mode_note_process(u64 note)
{
	CLASS(threads_locked, lock)(current);
	struct task_struct *thread;

	guard(rcu)();
	for_each_thread(current, thread)
		WRITE_ONCE(thread->thread.mte_ctrl, thread->thread.mte_ctrl | note);
}

void mode_note_thread(u64 note)
{
	CLASS(threads_locked, lock)(current);

	WRITE_ONCE(current->thread.mte_ctrl, current->thread.mte_ctrl | note);
}

/* Leaves @budget_ms alone if the current thread is not starting. */
bool mode_is_starting(unsigned int *budget_ms)
{
	u64 ctrl = READ_ONCE(current->thread.mte_ctrl);

	if (!(ctrl & MTE_CTRL_STARTING))
		return false;
	*budget_ms = FIELD_GET(MTE_CTRL_START_BUDGET, ctrl);
	return true;
}

void mode_set_starting(bool is_starting, unsigned int budget_ms)
{
	CLASS(threads_locked, lock)(current);
	u64 ctrl = current->thread.mte_ctrl & ~START_BITS;

	BUILD_BUG_ON(!FIELD_FIT(MTE_CTRL_START_BUDGET, MTECTL_EVENT_TIMEOUT_MS));
	if (is_starting)
		ctrl |= MTE_CTRL_STARTING | FIELD_PREP(MTE_CTRL_START_BUDGET, budget_ms);
	WRITE_ONCE(current->thread.mte_ctrl, ctrl);
}

/* Without the module an audited fault would kill, so those threads stop checking. */
void mode_stop_auditing(void)
{
	struct task_struct *process, *thread;

	/* A child is listed after its parent, so one forked meanwhile is still to come. */
	rcu_read_lock();
	for_each_process(process) {
		CLASS(threads_locked, lock)(process);

		for_each_thread(process, thread)
			if (mode_is_audit(thread))
				write_thread(thread, 0);
	}
	rcu_read_unlock();
	on_each_cpu(reload_registers, NULL, true);
}

/*
 * clone() copies the mode long before it lists the new thread, so mode_set()
 * can miss it. This runs in the parent once the child is listed and before it
 * first runs: either mode_set() comes later and sees the child, or it came
 * earlier and the parent has the new mode.
 */
static void inherit_mode(void *data, struct task_struct *child, u64 clone_flags)
{
	CLASS(threads_locked, lock)(current);

	child->thread.mte_ctrl = current->thread.mte_ctrl;
	update_tsk_thread_flag(child, TIF_TAGGED_ADDR, test_thread_flag(TIF_TAGGED_ADDR));
}

static struct probe new_task = { .name = "task_newtask", .function = inherit_mode };

int mode_init(void)
{
	int err;

	abi_sysctl = filp_open("/proc/sys/abi/tagged_addr_disabled", O_RDONLY, 0);
	if (IS_ERR(abi_sysctl))
		return PTR_ERR(abi_sysctl);
	err = probe_attach(&new_task);
	if (err)
		fput(abi_sysctl);
	return err;
}

void mode_exit(void)
{
	probe_detach(&new_task);
	fput(abi_sysctl);
}
