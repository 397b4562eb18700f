/* SPDX-License-Identifier: MIT */
/* What the hooks call around fork(). */
#ifndef HEAP_FORK_H
#define HEAP_FORK_H

#include <stdbool.h>

void fork_prepare(void);
void fork_parent(void);
void fork_child(void);
/* Whether this process came from fork() and has started no thread since. */
bool fork_is_lone_child(void);
void fork_note_thread(void);

#endif
