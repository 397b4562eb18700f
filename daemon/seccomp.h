/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DAEMON_SECCOMP_H
#define DAEMON_SECCOMP_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What the filter returns. Anything that it cannot run counts as SECCOMP_RET_KILL_PROCESS. */
uint32_t seccomp_run(const struct sock_filter *code, size_t length,
		     const struct seccomp_data *call);
/* The name of a system call that the heap needs and the filter forbids, or NULL. */
const char *seccomp_find_obstacle(const struct sock_filter *code, size_t length);

/* The SECCOMP_RET_* action of a filter that goes by names alone. */
typedef uint32_t (*seccomp_judge)(const void *filter, const char *name);
/* The same for the preloaded heap, which sets its mode by prctl() or by /dev/mtectl. */
const char *seccomp_find_preload_obstacle(seccomp_judge judge, const void *filter, bool by_device);

#endif
