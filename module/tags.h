/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MTECTL_TAGS_H
#define MTECTL_TAGS_H

#include <linux/types.h>

void tags_read_user(unsigned long address, u8 *tags, unsigned int count);
int tags_copy_to_user(void __user *to, const void *from, size_t size);

#endif
