/* SPDX-License-Identifier: MIT */
/* A tagged private view of a whole file, in place of mmap(); see mtectl_view(3). */
#ifndef MTECTL_API_VIEW_H
#define MTECTL_API_VIEW_H

#include <mtectl/pool.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Copy now even if the kernel could be lazy, so that later changes to the file do not matter. */
#define MTECTL_VIEW_COPY (1U << 0)

struct mtectl_view {
	void *data; /* writable, and never written back */
	size_t size;
	unsigned int features; /* MTECTL_HAS_* */
	struct mtectl_pool *internal;
};

/* @fd is a regular file, and may be closed afterwards. Returns 0 or a negative errno value. */
int mtectl_view_open(int fd, unsigned int flags, struct mtectl_view *view);

/* Pointers into the view fault until 64 more have been closed. Accepts NULL or a closed view. */
void mtectl_view_close(struct mtectl_view *view);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
