// SPDX-License-Identifier: MIT
/*
 * Allocates frames for SQLite's page caches. SQLite makes a cache for every
 * temporary table, so all caches with one page size draw on the same pools.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "pool/frame_allocator.h"

/* One for each of SQLite's page sizes, from 512 bytes to 64 KiB. */
#define SIZE_COUNT 8
#define FIRST_SEGMENT_SIZE (4UL << 20)
#define MAX_DOUBLINGS 10
/* Free frames beyond this go back to the system. */
#define WARM_SIZE (4UL << 20)

/* One pool. Each is twice as large as the last, up to MAX_DOUBLINGS times. */
struct segment {
	struct segment *older;
	struct mtectl_pool *pool;
	uint32_t file;
	size_t used, count;
	struct allocated_frame frames[];
};

struct size_class {
	pthread_mutex_t lock;
	struct segment *newest;
	unsigned int segment_count;
	/* Free frames: warm ones still have their memory, and cold ones have given it back. */
	struct allocated_frame *warm, *cold;
	size_t warm_size;
};

static struct size_class size_classes[SIZE_COUNT] = {
	[0 ... SIZE_COUNT - 1] = { .lock = PTHREAD_MUTEX_INITIALIZER },
};

static struct size_class *size_class_of(size_t size)
{
	return &size_classes[__builtin_ctzl(size / MTECTL_FRAME_MIN)];
}

static struct segment *add_segment(struct size_class *class, size_t size)
{
	unsigned int number = class->segment_count;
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
	segment->older = class->newest;
	/* SQLite does not tell a cache which file it serves. */
	segment->file = mtectl_pool_file(segment->pool, -1, "(SQLite database)").name;
	segment->used = 0;
	/* The last frame stays unused: without tags, SQLite may read a little past a corrupt page. */
	segment->count = count - 1;
	class->newest = segment;
	class->segment_count++;
	return segment;
}

static struct allocated_frame *get_unused(struct size_class *class, size_t size)
{
	struct segment *segment = class->newest;
	struct allocated_frame *frame;

	if (!segment || segment->used == segment->count)
		segment = add_segment(class, size);
	if (!segment)
		return NULL;
	frame = &segment->frames[segment->used];
	*frame = (struct allocated_frame){ NULL, segment->pool, segment->used++, segment->file };
	return frame;
}

struct allocated_frame *frame_allocator_get(size_t size)
{
	struct size_class *class = size_class_of(size);
	struct allocated_frame *frame;

	pthread_mutex_lock(&class->lock);
	if (class->warm) {
		frame = class->warm;
		class->warm = frame->next;
		class->warm_size -= size;
	} else if (class->cold) {
		frame = class->cold;
		class->cold = frame->next;
	} else {
		frame = get_unused(class, size);
	}
	pthread_mutex_unlock(&class->lock);
	return frame;
}

void frame_allocator_put(size_t size, struct allocated_frame *frame)
{
	struct size_class *class = size_class_of(size);
	struct allocated_frame **list = &class->cold;

	pthread_mutex_lock(&class->lock);
	if (class->warm_size < WARM_SIZE) {
		list = &class->warm;
		class->warm_size += size;
		mtectl_pool_evict(frame->pool, frame->number);
	} else {
		mtectl_pool_release(frame->pool, frame->number, 1);
	}
	frame->next = *list;
	*list = frame;
	pthread_mutex_unlock(&class->lock);
}

void frame_allocator_destroy(void)
{
	for (struct size_class *class = size_classes; class < size_classes + SIZE_COUNT; class ++) {
		while (class->newest) {
			struct segment *segment = class->newest;

			class->newest = segment->older;
			mtectl_pool_free(segment->pool);
			free(segment);
		}
		*class = (struct size_class){ .lock = PTHREAD_MUTEX_INITIALIZER };
	}
}
