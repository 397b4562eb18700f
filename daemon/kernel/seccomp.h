/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KERNEL_SECCOMP_H
#define KERNEL_SECCOMP_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What the filter returns. Anything that it cannot run counts as SECCOMP_RET_KILL_PROCESS. */
uint32_t seccomp_run(const struct sock_filter *code, size_t length,
		     const struct seccomp_data *call);

enum heap_need {
	HEAP_TO_RUN,
	HEAP_TO_EXAMINE, /* the libraries that are loaded */
	/* The preloaded heap needs both of those, and sets its mode in one of two ways. */
	HEAP_TO_START,
	HEAP_TO_START_BY_DEVICE,
	HEAP_NEED_COUNT
};

static inline enum heap_need heap_need_to_start(bool by_device)
{
	return by_device ? HEAP_TO_START_BY_DEVICE : HEAP_TO_START;
}

/* The name of a system call that the heap needs and the filter forbids, or NULL. */
const char *seccomp_find_obstacle(const struct sock_filter *code, size_t length,
				  enum heap_need need);

/* The SECCOMP_RET_* action of a filter that goes by names alone. */
typedef uint32_t (*seccomp_judge)(const void *filter, const char *name);
const char *seccomp_find_named_obstacle(seccomp_judge judge, const void *filter,
					enum heap_need need);

#endif
