/* SPDX-License-Identifier: MIT */
/* The two ways to get a file's bytes into tagged memory. */
#ifndef POOL_COPY_H
#define POOL_COPY_H

#include "abi/pool_layout.h"
#include "uapi/mtectl.h"

/* Leaves the pool without a device if it is untagged or the module is not loaded. */
void copy_open_device(struct mtectl_pool *pool);
void copy_close_device(const struct mtectl_pool *pool);

/* Each result must start as -EAGAIN, and stays so if that copy is left to copy_by_pread(). */
void copy_by_module(const struct mtectl_pool *pool, struct mtectl_copy *copies, size_t count);

/* The memory has its tag already. Returns an error, or the size unless the file ends first. */
ssize_t copy_by_pread(const struct mtectl_copy *copy);

#endif
