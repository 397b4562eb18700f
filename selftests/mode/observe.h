/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds a thread's tag check mode by experiment, without asking the code under test. */
#ifndef SELFTESTS_OBSERVE_H
#define SELFTESTS_OBSERVE_H

#include <err.h>

#include <mtectl/mode.h>

#define require(condition) \
	((condition) ? (void)0 : errx(1, "%s:%d: not so: %s", __func__, __LINE__, #condition))

void observe_init(void);
/* Makes a bad load and a bad store, and tells the thread's mode from what happens. */
enum mtectl_mode observe_mode(void);

#endif
