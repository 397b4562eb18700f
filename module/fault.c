// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sees faults with kprobes, and with the kernel's tracepoint if it has one. A
 * tag fault first goes to repair.c, in case it is no bug. The others are
 * reported from task work, which may sleep and runs before the signal is
 * delivered.
 */
#include <linux/cred.h>
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <linux/sysfs.h>
#include <asm/esr.h>
#include <asm/mte.h>
#include <asm/unistd.h>

#include "audit.h"
#include "compat.h"
#include "fault.h"
#include "hold.h"
#include "mode.h"
#include "probe.h"
#include "repair.h"
#include "tags.h"
#include "trace.h"
#include "work.h"

/* Marks an ESR that has been through try_repair(). The architecture reserves the bit. */
#define ESR_UNREPAIRED BIT(63)

struct report {
	struct thread_work work;
	struct mtectl_fault fault;
	bool gets_signal;
};

static atomic64_t lost;

/*
 * The heap unmaps freed memory, and keeps its outermost pages mapped. It lies in the first quarter
 * above a power of two, where the kernel places nothing by itself.
 */
static bool is_hole_in_heap(unsigned long address)
{
	VMA_ITERATOR(iterator, current->mm, address);
	struct vm_area_struct *above, *below;
	unsigned long floor;

	if (address < MTECTL_HEAP_FLOOR_MIN)
		return false;
	floor = rounddown_pow_of_two(address);
	above = vma_next(&iterator);
	below = above ? vma_prev(&iterator) : NULL;
	return address - floor < floor / 4 && below && below->vm_flags & above->vm_flags & VM_MTE;
}

static bool is_sealed_tagged_page(struct mtectl_fault *fault)
{
	struct vm_area_struct *vma;
	bool sealed;

	if (mmap_read_lock_killable(current->mm))
		return false;
	vma = vma_lookup(current->mm, fault->address);
	sealed = vma && vma->vm_flags & VM_MTE && !vma_is_accessible(vma);
	if (sealed && vma->vm_flags & VM_ARM64_BTI)
		fault->flags |= MTECTL_FAULT_ON_TRAP;
	if (!vma && is_hole_in_heap(fault->address))
		fault->flags |= MTECTL_FAULT_ON_TRAP;
	mmap_read_unlock(current->mm);
	return sealed || fault->flags & MTECTL_FAULT_ON_TRAP;
}

static bool can_wait(const struct mtectl_fault *fault)
{
	if (fault->flags & MTECTL_FAULT_STRIPPED)
		return false;
	if (mode_is_audit(current) || fault->audit || fault->syscall != NO_SYSCALL)
		return false;
	return fault->kind != MTECTL_FAULT_PAGE || fault->flags & MTECTL_FAULT_ON_TRAP;
}

static void announce(struct mtectl_fault *fault)
{
	/* Listed first, because the release can come before the tracepoint returns. */
	struct hold *hold = hold_new(HOLD_FOR_FAULT, MTECTL_HOLD_TIMEOUT_MS);

	fault->hold = hold ? hold_id(hold) : 0;
	if (hold && can_wait(fault)) {
		fault->flags |= MTECTL_FAULT_CAN_WAIT;
		hold_allow_extension(hold, MTECTL_HOLD_LIMIT_MS);
	}
	trace_mtectl_fault(fault);
	if (!hold)
		return;
	if (fault->want_hold) {
		hold_threads(hold, current);
		hold_wait(hold);
	}
	hold_end(hold);
}

static void complete_report(struct report *report)
{
	struct mtectl_fault *fault = &report->fault;
	/* A probe can write to @fault. */
	bool audit = fault->audit, is_bug = true;

	if (fault->kind == MTECTL_FAULT_PAGE) {
		if (!is_sealed_tagged_page(fault))
			return;
		is_bug = fault->flags & MTECTL_FAULT_ON_TRAP;
	}
	fault->pid_inode = task_tgid(current)->ino;
	fault->owner = current_is_dumpable() ? from_kuid(&init_user_ns, current_euid()) : 0;
	announce(fault);
	if (audit)
		audit_pause_checks();
	if (report->gets_signal && is_bug)
		repair_prepare_for_handler();
}

static void report_fault(struct thread_work *work, bool cancelled)
{
	struct report *report __free(kfree) = container_of(work, struct report, work);

	/* The thread was killed before it got here, and has no stack left to walk. */
	if (cancelled || !current->mm)
		atomic64_inc(&lost);
	else
		complete_report(report);
}

/* Stands in for the kernel's signal. Its reference to the module keeps it from being cancelled. */
static void judge_async_fault(struct thread_work *work, bool cancelled)
{
	struct kernel_siginfo info;

	if (current->mm && repair_async_fault()) {
		kfree(container_of(work, struct report, work));
	} else {
		clear_siginfo(&info);
		info.si_signo = SIGSEGV;
		info.si_code = SEGV_MTEAERR;
		send_sig_info(SIGSEGV, &info, current);
		report_fault(work, cancelled);
	}
	module_put(THIS_MODULE);
}

/* Notes what may have changed by the time of the report. Counts the fault as lost if it fails. */
static struct report *new_report(enum mtectl_fault_kind kind, unsigned long far, unsigned long esr)
{
	struct report *report = kzalloc(sizeof(*report), GFP_ATOMIC | __GFP_NOWARN);
	bool by_kernel = ESR_ELx_EC(esr) == ESR_ELx_EC_DABT_CUR;
	struct pt_regs *user = current_pt_regs();
	struct mtectl_fault *fault;

	if (!report) {
		atomic64_inc(&lost);
		return NULL;
	}
	fault = &report->fault;
	fault->kind = kind;
	fault->mode = mode_of_thread(current);
	fault->audit = mode_is_audit(current) && kind != MTECTL_FAULT_PAGE;
	fault->pc = user->pc;
	fault->lr = ptrauth_strip_user_insn_pac(user->regs[30]);
	fault->thread_pointer = read_sysreg(tpidr_el0);
	fault->syscall = by_kernel ? user->syscallno : NO_SYSCALL;
	fault->address = untagged_addr(far);
	fault->pointer_tag = FIELD_GET(MTE_TAG_MASK, far);
	fault->write = !!(esr & ESR_ELx_WNR);
	tags_read_user(round_down(fault->address, MTE_GRANULE_SIZE) -
			       MTECTL_TAG_WINDOW / 2 * MTE_GRANULE_SIZE,
		       fault->tags, MTECTL_TAG_WINDOW);
	return report;
}

/* Takes @report, which may be NULL. Returns whether @run will get it. */
static bool queue_report(struct report *report, thread_work_fn run)
{
	if (!report)
		return false;
	if (!work_queue(&report->work, current, run, TWA_RESUME))
		return true;
	report_fault(&report->work, true);
	return false;
}

static void report_soon(enum mtectl_fault_kind kind, unsigned long far, unsigned long esr,
			bool gets_signal)
{
	struct report *report = new_report(kind, far, esr);

	if (report)
		report->gets_signal = gets_signal;
	queue_report(report, report_fault);
}

/* Makes the probed function return 0 at once. */
static int skip_function(struct pt_regs *regs)
{
	regs_set_return_value(regs, 0);
	instruction_pointer_set(regs, procedure_link_pointer(regs));
	return 1;
}

static bool is_user_thread(void)
{
	return in_task() && !(current->flags & (PF_KTHREAD | PF_USER_WORKER));
}

/* Whether the kernel expects this access to fail, and copes. */
static bool is_speculative(struct pt_regs *kernel)
{
	static const char prefix[] = "strncpy_from_user";
	char function[KSYM_SYMBOL_LEN];

	/* BPF and perf give up; a real copy tries again with faults on. */
	if (pagefault_disabled() || !is_user_thread())
		return true;
	/* The options are copied as a whole page, up to the first byte that fails. */
	if (current_pt_regs()->syscallno == __NR_mount)
		return true;
	/* Strings are read in words, then byte by byte. Bits 31:30 of a load are its size. */
	if (le32_to_cpup((__le32 *)kernel->pc) >> 30 == 0)
		return false;
	sprint_symbol_no_offset(function, kernel->pc);
	return str_has_prefix(function, prefix);
}

/* Checks may have been turned off since the access, by someone who was auditing. */
static bool must_survive(void)
{
	return mode_is_audit(current) || mode_of_thread(current) == MTECTL_CHECK_OFF;
}

/* These two return true if the kernel must carry on as if nothing had happened. */
static bool claim_sync_fault(struct pt_regs *faulted, unsigned long far, unsigned long esr)
{
	bool survives = must_survive();

	if (user_mode(faulted)) {
		report_soon(MTECTL_FAULT_SYNC, far, esr, !survives);
		return survives;
	}

	/* Bit 55 makes it a kernel address, which is KASAN's business. */
	if (far & BIT(55) || is_speculative(faulted))
		return false;
	/* A failed copy is retried in smaller pieces, and all of that is one fault. */
	if (!work_is_queued(report_fault) && !audit_is_paused())
		report_soon(MTECTL_FAULT_SYSCALL, far, esr, false);
	if (!survives)
		return false;
	faulted->pstate |= PSR_TCO_BIT;
	return true;
}

static bool claim_async_fault(void)
{
	struct report *report;
	bool survives = must_survive();

	/* Searching the heap at each of its faults would bring an audited program to a halt. */
	if (survives || !try_module_get(THIS_MODULE)) {
		report_soon(MTECTL_FAULT_ASYNC, 0, 0, !survives);
		return survives;
	}
	report = new_report(MTECTL_FAULT_ASYNC, 0, 0);
	if (report)
		report->gets_signal = true;
	if (queue_report(report, judge_async_fault))
		return true;
	module_put(THIS_MODULE);
	return false;
}

/* mte:mte_tag_fault, which takes over the reporting from the next two kprobes. */
static void on_traced_fault(void *data, struct pt_regs *faulted, unsigned long far,
			    unsigned long esr, bool *handled)
{
	if (esr ? claim_sync_fault(faulted, far, esr) : claim_async_fault())
		*handled = true;
}

static void report_stripped(struct pt_regs *faulted, unsigned long far, unsigned long esr,
			    enum mtectl_check mode)
{
	struct report *report;

	/* A worker of io_uring has no user stack to report. */
	if (!is_user_thread())
		return;
	report =
		new_report(user_mode(faulted) ? MTECTL_FAULT_SYNC : MTECTL_FAULT_SYSCALL, far, esr);
	if (!report)
		return;
	report->fault.mode = mode;
	report->fault.flags = MTECTL_FAULT_STRIPPED;
	queue_report(report, report_fault);
}

static struct kprobe tag_fault_kprobe;

/*
 * Runs in place of do_tag_check_fault(), and so, unlike a kprobe, may sleep
 * wherever a page fault may. Elsewhere the kernel's access fails, and is made
 * again with page faults allowed. Returning 0 repeats the instruction.
 */
static int try_repair(unsigned long far, unsigned long esr, struct pt_regs *faulted)
{
	int (*do_tag_check_fault)(unsigned long far, unsigned long esr, struct pt_regs *regs);
	enum mtectl_check mode = mode_of_thread(current);
	enum repair_outcome outcome = REPAIR_NONE;
	int result = 0;

	if (!faulthandler_disabled() && !irqs_disabled() && in_task() && current->mm)
		outcome = repair_sync_fault(faulted, far);
	if (outcome == REPAIR_STRIPPED)
		report_stripped(faulted, far, esr, mode);
	if (outcome == REPAIR_NONE) {
		do_tag_check_fault = (void *)tag_fault_kprobe.addr;
		result = do_tag_check_fault(far, esr | ESR_UNREPAIRED, faulted);
	}
	/* stop_faults() waits until this thread has left the module's text. */
	module_put(THIS_MODULE);
	return result;
}

/* do_tag_check_fault(far, esr, regs) */
static int on_tag_fault(struct kprobe *probe, struct pt_regs *regs)
{
	unsigned long far = regs_get_kernel_argument(regs, 0);
	unsigned long esr = regs_get_kernel_argument(regs, 1);
	struct pt_regs *faulted = (struct pt_regs *)regs_get_kernel_argument(regs, 2);

	if (!(esr & ESR_UNREPAIRED) && !(far & BIT(55)) && try_module_get(THIS_MODULE)) {
		instruction_pointer_set(regs, (unsigned long)try_repair);
		return 1;
	}
	esr &= ~ESR_UNREPAIRED;
	regs->regs[1] = esr;
	if (HAVE_FAULT_TRACEPOINT)
		return 0;
	return claim_sync_fault(faulted, far, esr) ? skip_function(regs) : 0;
}

/* send_sig_fault(signal, code, address, task) */
static int on_async_fault(struct kprobe *probe, struct pt_regs *regs)
{
	if ((int)regs_get_kernel_argument(regs, 0) != SIGSEGV ||
	    (int)regs_get_kernel_argument(regs, 1) != SEGV_MTEAERR || !claim_async_fault())
		return 0;

	/* The fault may have put off a system call, which only do_signal() restarts. */
	set_thread_flag(TIF_NOTIFY_SIGNAL);
	return skip_function(regs);
}

/* arm64_force_sig_fault(signal, code, far, text): how a freed large block traps. */
static int on_page_fault(struct kprobe *probe, struct pt_regs *regs)
{
	int code = regs_get_kernel_argument(regs, 1);

	if ((int)regs_get_kernel_argument(regs, 0) == SIGSEGV &&
	    (code == SEGV_ACCERR || code == SEGV_MAPERR) && test_thread_flag(TIF_TAGGED_ADDR))
		report_soon(MTECTL_FAULT_PAGE, regs_get_kernel_argument(regs, 2),
			    current->thread.fault_code, true);
	return 0;
}

/* __do_kernel_fault(address, esr, regs): the same in a system call, which will fail. */
static int on_kernel_fault(struct kprobe *probe, struct pt_regs *regs)
{
	unsigned long address = regs_get_kernel_argument(regs, 0);
	unsigned long esr = regs_get_kernel_argument(regs, 1);
	struct pt_regs *faulted = (struct pt_regs *)regs_get_kernel_argument(regs, 2);

	if (!test_thread_flag(TIF_TAGGED_ADDR) || ESR_ELx_EC(esr) != ESR_ELx_EC_DABT_CUR ||
	    (esr & ESR_ELx_FSC) == ESR_ELx_FSC_MTE)
		return 0;
	if (address & BIT(55) || !in_syscall(current_pt_regs()))
		return 0;
	if (!is_speculative(faulted) && !work_is_queued(report_fault))
		report_soon(MTECTL_FAULT_PAGE, address, esr, false);
	return 0;
}

static struct probe tracepoint = { .name = "mte_tag_fault", .function = on_traced_fault };

static struct kprobe tag_fault_kprobe = { .symbol_name = "do_tag_check_fault",
					  .pre_handler = on_tag_fault };
static struct kprobe kernel_fault_kprobe = { .symbol_name = "__do_kernel_fault",
					     .pre_handler = on_kernel_fault };

/* With the tracepoint, the last is not needed. */
static struct kprobe *kprobes[] = {
	&tag_fault_kprobe,
	&kernel_fault_kprobe,
	&(struct kprobe){ .symbol_name = "arm64_force_sig_fault", .pre_handler = on_page_fault },
	&(struct kprobe){ .symbol_name = "send_sig_fault", .pre_handler = on_async_fault },
};
static const unsigned int kprobe_count = ARRAY_SIZE(kprobes) - HAVE_FAULT_TRACEPOINT;

static int show_source(char *buffer, const struct kernel_param *parameter)
{
	return sysfs_emit(buffer, "%s\n", HAVE_FAULT_TRACEPOINT ? "tracepoint" : "kprobes");
}

static int refuse_source(const char *value, const struct kernel_param *parameter)
{
	return -EPERM;
}

static const struct kernel_param_ops source_ops = { .get = show_source, .set = refuse_source };
module_param_cb(fault_source, &source_ops, NULL, 0444);
MODULE_PARM_DESC(fault_source, "How tag faults are seen: tracepoint or kprobes (read-only)");

u64 fault_count_lost(void)
{
	u64 count = atomic64_read(&lost);
	unsigned int i;

	/* That one misses only faults inside other kprobes' handlers, which are speculative. */
	for (i = 0; i < kprobe_count; i++)
		if (kprobes[i] != &kernel_fault_kprobe)
			count += kprobes[i]->nmissed;
	return count;
}

int fault_init(void)
{
	int err = register_kprobes(kprobes, kprobe_count);

	if (err || !HAVE_FAULT_TRACEPOINT)
		return err;
	check_fault_probe_type(on_traced_fault);
	err = probe_attach(&tracepoint);
	if (err)
		unregister_kprobes(kprobes, kprobe_count);
	return err;
}

void fault_exit(void)
{
	if (HAVE_FAULT_TRACEPOINT)
		probe_detach(&tracepoint);
	unregister_kprobes(kprobes, kprobe_count);
}
