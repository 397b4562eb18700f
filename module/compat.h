/* SPDX-License-Identifier: GPL-2.0-only */
/* Everything that depends on the kernel's version or configuration. */
#ifndef MTECTL_COMPAT_H
#define MTECTL_COMPAT_H

#include <linux/auxvec.h>
#include <linux/compat.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/sched/coredump.h>
#include <linux/version.h>
#include <asm/mte.h>
#ifndef SUID_DUMP_USER
#include <linux/sched/exec_state.h>
#endif

#if !defined(CONFIG_ARM64_MTE) || !defined(CONFIG_KPROBES) || !defined(CONFIG_TRACEPOINTS)
#error "mtectl needs an arm64 kernel with CONFIG_ARM64_MTE, CONFIG_KPROBES and CONFIG_TRACEPOINTS"
#endif

/* From patches/. */
#ifdef HAVE_MTE_EVENTS
#include <trace/events/mte.h>
#define HAVE_FAULT_TRACEPOINT true
#define check_fault_probe_type(probe) check_trace_callback_type_mte_tag_fault(probe)
#else
#define HAVE_FAULT_TRACEPOINT false
#define check_fault_probe_type(probe) ((void)(probe))
#endif

/* A kernel with patches/ shows the mode in this register, and refills it when it is 0. */
static inline void forget_published_mode(void)
{
#ifdef TAGGED_ADDR_HAS_TPIDRRO
	if (!is_compat_task())
		write_sysreg(0, tpidrro_el0);
#endif
}

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

/* Huge TLB pages can have tags from 6.13 on, and only their folio says so. */
static inline bool page_has_tags(struct page *page)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
	if (folio_test_hugetlb(page_folio(page)))
		return folio_test_hugetlb_mte_tagged(page_folio(page));
#endif
	return page_mte_tagged(page);
}

/* A value that changes when the thread gets another seccomp filter or mode. */
static inline unsigned long current_seccomp_state(void)
{
#ifdef CONFIG_SECCOMP
	return (unsigned long)READ_ONCE(current->seccomp.filter) + READ_ONCE(current->seccomp.mode);
#else
	return 0;
#endif
}

static inline bool current_is_dumpable(void)
{
#ifdef SUID_DUMP_USER
	return get_dumpable(current->mm) == SUID_DUMP_USER;
#else
	return rcu_dereference_protected(current->exec_state, true)->dumpable ==
	       TASK_DUMPABLE_OWNER;
#endif
}

#endif
