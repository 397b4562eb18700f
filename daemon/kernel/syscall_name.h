/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KERNEL_SYSCALL_NAME_H
#define KERNEL_SYSCALL_NAME_H

/* Valid until the next call. */
const char *syscall_name(int number);

#endif
