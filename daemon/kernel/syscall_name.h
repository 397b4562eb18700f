/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names of arm64 system calls. */
#ifndef KERNEL_SYSCALL_NAME_H
#define KERNEL_SYSCALL_NAME_H

/* Valid until the thread's next call. */
const char *syscall_name(int number);

#endif
