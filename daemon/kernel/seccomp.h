/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs seccomp filters outside the kernel, on the heap's system calls. */
#ifndef KERNEL_SECCOMP_H
#define KERNEL_SECCOMP_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/system_calls.h"

/* What the filter returns. Anything that it cannot run counts as SECCOMP_RET_KILL_PROCESS. */
uint32_t seccomp_run(const struct sock_filter *code, size_t length,
		     const struct seccomp_data *call);

static inline unsigned int preloaded_caller(bool by_device)
{
	return by_device ? BY_PRELOADED_WITH_DEVICE : BY_PRELOADED_WITH_PRCTL;
}

/* The name of a call that @caller, one of BY_*, makes and the filter forbids; or NULL. */
const char *seccomp_find_forbidden_call(const struct sock_filter *code, size_t length,
					unsigned int caller);

#endif
