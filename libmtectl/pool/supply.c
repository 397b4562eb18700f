// SPDX-License-Identifier: MIT
/* SQLite makes a cache for every temporary table, so all caches of a page size share pools. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "pool/supply.h"

#define SIZE_COUNT 8
#define FIRST_SEGMENT_SIZE (4UL << 20)
#define MAX_DOUBLINGS 10
/* Free frames beyond this go back to the system. */
#define WARM_SIZE (4UL << 20)

struct segment {
	struct segment *older;
	struct mtectl_pool *pool;
	uint32_t file;
	size_t used, count;
	struct supplied_frame frames[];
};

struct supply {
	pthread_mutex_t lock;
	struct segment *newest;
	unsigned int segment_count;
	struct supplied_frame *warm, *cold;
	size_t warm_size;
};

static struct supply supplies[SIZE_COUNT] = {
	[0 ... SIZE_COUNT - 1] = { .lock = PTHREAD_MUTEX_INITIALIZER },
};

static struct supply *supply_of(size_t size)
{
	return &supplies[__builtin_ctzl(size / MTECTL_FRAME_MIN)];
}

static struct segment *add_segment(struct supply *supply, size_t size)
{
	unsigned int number = supply->segment_count;
	size_t count =
		(FIRST_SEGMENT_SIZE << (number < MAX_DOUBLINGS ? number : MAX_DOUBLINGS)) / size;
	struct segment *segment = malloc(sizeof(*segment) + count * sizeof(segment->frames[0]));
	char name[32];
	struct mtectl_pool_options options = { sizeof(options), name, size, count,
					       MTECTL_POOL_NO_MODULE };

	snprintf(name, sizeof(name), "sqlite-%zu-%u", size, number);
	if (!segment || mtectl_pool_new(&options, &segment->pool)) {
		free(segment);
		return NULL;
	}
	segment->older = supply->newest;
	/* SQLite does not tell a cache which file it serves. */
	segment->file = mtectl_pool_file(segment->pool, -1, "(SQLite database)").name;
	segment->used = 0;
	/* The last frame stays unused: without tags, SQLite may read a little past a corrupt page. */
	segment->count = count - 1;
	supply->newest = segment;
	supply->segment_count++;
	return segment;
}

static struct supplied_frame *get_unused(struct supply *supply, size_t size)
{
	struct segment *segment = supply->newest;
	struct supplied_frame *frame;

	if (!segment || segment->used == segment->count)
		segment = add_segment(supply, size);
	if (!segment)
		return NULL;
	frame = &segment->frames[segment->used];
	*frame = (struct supplied_frame){ NULL, segment->pool, segment->used++, segment->file };
	return frame;
}

struct supplied_frame *supply_get(size_t size)
{
	struct supply *supply = supply_of(size);
	struct supplied_frame *frame;

	pthread_mutex_lock(&supply->lock);
	if (supply->warm) {
		frame = supply->warm;
		supply->warm = frame->next;
		supply->warm_size -= size;
	} else if (supply->cold) {
		frame = supply->cold;
		supply->cold = frame->next;
	} else {
		frame = get_unused(supply, size);
	}
	pthread_mutex_unlock(&supply->lock);
	return frame;
}

void supply_put(size_t size, struct supplied_frame *frame)
{
	struct supply *supply = supply_of(size);
	struct supplied_frame **list = &supply->cold;

	pthread_mutex_lock(&supply->lock);
	if (supply->warm_size < WARM_SIZE) {
		list = &supply->warm;
		supply->warm_size += size;
		mtectl_pool_evict(frame->pool, frame->number);
	} else {
		mtectl_pool_release(frame->pool, frame->number, 1);
	}
	frame->next = *list;
	*list = frame;
	pthread_mutex_unlock(&supply->lock);
}

void supply_free_all(void)
{
	for (struct supply *supply = supplies; supply < supplies + SIZE_COUNT; supply++) {
		while (supply->newest) {
			struct segment *segment = supply->newest;

			supply->newest = segment->older;
			mtectl_pool_free(segment->pool);
			free(segment);
		}
		*supply = (struct supply){ .lock = PTHREAD_MUTEX_INITIALIZER };
	}
}
