/* SPDX-License-Identifier: GPL-2.0-only */
/* The generic netlink family. */
#ifndef MTECTL_NETLINK_H
#define MTECTL_NETLINK_H

int netlink_init(void);
void netlink_exit(void);

#endif
