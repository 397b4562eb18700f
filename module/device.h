/* SPDX-License-Identifier: GPL-2.0-only */
/* /dev/mtectl. */
#ifndef MTECTL_DEVICE_H
#define MTECTL_DEVICE_H

int device_init(void);
void device_exit(void);

#endif
