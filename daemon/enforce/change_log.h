/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The journal's record of who changed what, and why. */
#ifndef ENFORCE_CHANGE_LOG_H
#define ENFORCE_CHANGE_LOG_H

#include <sys/types.h>

struct change_reason {
	char who[128];
	const char *why;
};

/* For a change that the daemon makes by itself. */
#define DAEMON_REASON(why) ((struct change_reason){ "mtectld", why })

/* @unit may be NULL, and @pid 0. */
void change_log(const struct change_reason *reason, const char *unit, pid_t pid, const char *format,
		...) __attribute__((__format__(printf, 4, 5)));

#endif
