/* SPDX-License-Identifier: MIT */
/* What the heap does when the dynamic linker has loaded objects. */
#ifndef HOOKS_LOADS_H
#define HOOKS_LOADS_H

#include <stdbool.h>

/* Each library's own. The linker holds its lock, and no new constructor has run yet. */
void loads_examine(void);

/* Leaves the examination to the daemon. False if that did not answer. */
bool loads_ask_daemon(void);
/* Says on standard error why the heap has stopped. */
void loads_print_stop(const char *start);

#define SAYS_UNTAGGED "mtectl: running untagged: "

#endif
