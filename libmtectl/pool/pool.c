// SPDX-License-Identifier: MIT
/* Creates and destroys pools. */
#include <mtectl/tag.h>

#include "pool/copy.h"
#include "pool/memory.h"

#define KNOWN_FLAGS                                                         \
	(MTECTL_POOL_SHARED | MTECTL_POOL_HUGE | MTECTL_POOL_REQUIRE_TAGS | \
	 MTECTL_POOL_NO_STACKS | MTECTL_POOL_NO_MODULE)

static int check_options(const struct mtectl_pool_options *options)
{
	if (!options || options->size < sizeof(*options))
		return -EINVAL;
	/* A newer program may pass a longer struct, if it leaves the rest unused. */
	for (size_t i = sizeof(*options); i < options->size; i++)
		if (((const char *)options)[i])
			return -E2BIG;
	if (!options->name || !options->name[0] || options->flags & ~(uint64_t)KNOWN_FLAGS ||
	    !options->frame_count || !options->frame_size ||
	    options->frame_size % MTECTL_FRAME_MIN || options->frame_size > MTECTL_FRAME_MAX)
		return -EINVAL;
	return 0;
}

int mtectl_pool_new(const struct mtectl_pool_options *options, struct mtectl_pool **pool)
{
	int err = pool ? check_options(options) : -EINVAL;

	if (err)
		return err;
	err = mtectl_tags_enable();
	if (err && options->flags & MTECTL_POOL_REQUIRE_TAGS)
		return err;
	err = memory_map(options, !err, pool);
	if (!err && !(options->flags & MTECTL_POOL_NO_MODULE))
		copy_open_device(*pool);
	return err;
}

void mtectl_pool_free(struct mtectl_pool *pool)
{
	if (!pool)
		return;
	copy_close_device(pool);
	memory_unmap(pool);
}

unsigned int mtectl_pool_features(const struct mtectl_pool *pool)
{
	return pool->features;
}
