// SPDX-License-Identifier: GPL-2.0-or-later
/* A plug-in for loader.c that keeps a buffer pool beside the heap. */
#include <mtectl/pool.h>

#include "program.h"

const char *make_pool(void);
const char *use_stale_frame(void);

static struct mtectl_pool *pool;

const char *make_pool(void)
{
	struct mtectl_pool_options options = { sizeof(options), "buffers", 8192, 4, 0 };

	REQUIRE(!mtectl_pool_new(&options, &pool));
	return "made";
}

const char *use_stale_frame(void)
{
	struct mtectl_io io = { .frame = 1, .file.fd = -1 };

	REQUIRE(!mtectl_pool_claim(pool, &io, 0) && !mtectl_pool_evict(pool, io.frame));
	touch(io.data);
	return "survived";
}
