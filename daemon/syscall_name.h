/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DAEMON_SYSCALL_NAME_H
#define DAEMON_SYSCALL_NAME_H

/* Valid until the next call. */
const char *syscall_name(int number);

#endif
