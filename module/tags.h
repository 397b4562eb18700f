/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading and writing the tags of a process's memory. */
#ifndef MTECTL_TAGS_H
#define MTECTL_TAGS_H

#include <linux/types.h>

struct page;

u8 tags_load(struct page *page, size_t offset);
void tags_store(struct page *page, size_t offset, size_t size, u8 tag);
void tags_read_user(unsigned long address, u8 *tags, unsigned int count);
int tags_copy_to_user(void __user *to, const void *from, size_t size);

#endif
