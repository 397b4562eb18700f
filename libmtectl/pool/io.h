/* SPDX-License-Identifier: MIT */
/* The two ways to get a file's bytes into tagged memory. */
#ifndef POOL_IO_H
#define POOL_IO_H

#include "abi/pool_layout.h"
#include "uapi/mtectl.h"

/* Leaves the pool without a device if it is untagged or the module is not loaded. */
void pool_open_device(struct mtectl_pool *pool);
void pool_close_device(const struct mtectl_pool *pool);

/*
 * Set each copy's result to -EAGAIN first. It is still -EAGAIN if the module has
 * not made that copy, and the caller then uses copy_by_pread().
 */
void copy_by_module(const struct mtectl_pool *pool, struct mtectl_copy *copies, size_t count);

/* Tag the memory first. Returns an error or the bytes read, which are few if the file ends. */
ssize_t copy_by_pread(const struct mtectl_copy *copy);

#endif
