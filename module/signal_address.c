// SPDX-License-Identifier: GPL-2.0-only
/*
 * A program that protects a block with mprotect() compares si_addr with its own
 * pointers. Our heap has given those a tag, which the kernel strips from
 * si_addr. This puts it back, in the signal frame, before the handler starts.
 */
#include <linux/ptrace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <asm/ucontext.h>

#include "probe.h"
#include "signal_address.h"
#include "slot_map.h"
#include "work.h"

struct delivery {
	struct thread_work work;
	unsigned long pointer;
	unsigned long handler;
};

/* A handler with SA_SIGINFO finds its siginfo in x1, and its ucontext in x2. */
static void restore_tag(struct thread_work *work, bool cancelled)
{
	struct delivery *delivery __free(kfree) = container_of(work, struct delivery, work);
	const struct pt_regs *regs = current_pt_regs();
	struct ucontext __user *context;
	struct mtectl_slot_map map;
	siginfo_t __user *info;

	/* The kernel may have failed to make the frame. */
	if (cancelled || current->flags & PF_EXITING || regs->pc != delivery->handler)
		return;
	if (!slot_map_read(untagged_addr(delivery->pointer), &map))
		return;
	info = (siginfo_t __user *)regs->regs[1];
	context = (struct ucontext __user *)regs->regs[2];
	if (!put_user((void __user *)delivery->pointer, &info->si_addr))
		put_user(delivery->pointer, &context->uc_mcontext.fault_address);
}

static bool is_page_fault(int signal, const struct kernel_siginfo *info)
{
	if (signal == SIGBUS)
		return info->si_code == BUS_ADRERR;
	return signal == SIGSEGV && (info->si_code == SEGV_ACCERR || info->si_code == SEGV_MAPERR ||
				     info->si_code == SEGV_PKUERR);
}

/* signal:signal_deliver. The work runs once the frame is made, and before any other signal's. */
static void on_signal(void *data, int signal, struct kernel_siginfo *info,
		      struct k_sigaction *action)
{
	struct delivery *delivery;
	unsigned long pointer;

	if (!test_thread_flag(TIF_TAGGED_ADDR) || !is_page_fault(signal, info))
		return;
	if ((action->sa.sa_flags & (SA_SIGINFO | SA_EXPOSE_TAGBITS)) != SA_SIGINFO)
		return;
	pointer = (unsigned long)info->si_addr;
	if (pointer == untagged_addr(pointer))
		return;

	delivery = kzalloc(sizeof(*delivery), GFP_ATOMIC | __GFP_NOWARN);
	if (!delivery)
		return;
	delivery->pointer = pointer;
	delivery->handler = (unsigned long)action->sa.sa_handler;
	if (work_queue(&delivery->work, current, restore_tag, TWA_RESUME))
		kfree(delivery);
}

static struct probe signal_probe = { .name = "signal_deliver", .function = on_signal };

int signal_address_init(void)
{
	return probe_attach(&signal_probe);
}

void signal_address_exit(void)
{
	probe_detach(&signal_probe);
}
