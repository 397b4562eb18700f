/* SPDX-License-Identifier: GPL-2.0-only */
/* Process events: exec, load calls and new seccomp filters. */
#ifndef MTECTL_EVENT_H
#define MTECTL_EVENT_H

#include <linux/types.h>

struct net;

int event_listen(const struct net *net, u32 port, u32 kinds);
u64 event_count_missed(void);

int event_init(void);
void event_exit(void);

#endif
