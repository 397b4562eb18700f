// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the heads, headers and labels that abi/object_layout.h describes. */
#include <mtectl/granule.h>
#include <string.h>

#include "base/cleanup.h"
#include "fault/objects.h"

/* memcpy() touches the end of a copy early if that is at most this long. */
#define COPY_REACH 128
#define LIKELY_REUSES 2

/* A return address follows BL or BLR, or one of BLR's forms that authenticate the target. */
static bool follows_call(const struct target *target, uint64_t address)
{
	uint32_t call;

	return READ(target, address - sizeof(call), &call) &&
	       ((call & 0xfc000000) == 0x94000000 || (call & 0xfefff000) == 0xd63f0000);
}

/* The return address whose low half is @site, or 0. */
static uint64_t expand_site(const struct target *target, uint32_t site)
{
	for (size_t i = 0; site && i < target->maps.count; i++) {
		const struct mapping *code = &target->maps.items[i];
		uint64_t address = code->start + (uint32_t)(site - code->start);

		if (code->executable && address < code->end && follows_call(target, address))
			return address;
	}
	return 0;
}

/* Reads byte by byte, since the string may end just before an unmapped page. */
static void read_string(const struct target *target, uint64_t address, char *text, size_t size)
{
	for (size_t i = 0; address && i < size - 1; i++)
		if (!READ_ELEMENT(target, mtectl_address_of(address), i, &text[i]) || !text[i])
			return;
}

/* Names @block's allocator and owner, and leaves the allocator's prefix out of its bounds. */
static void describe(const struct target *target, uint64_t kind, uint64_t name, struct block *block)
{
	struct object_facts *object = &block->object;

	if (!READ(target, kind, &object->kind))
		return;
	read_string(target, name, object->owner, sizeof(object->owner));
	if (block->start)
		block->start += object->kind.prefix;
	block->size -= block->size < object->kind.prefix ? block->size : object->kind.prefix;
}

static bool read_head(const struct target *target, uint64_t start, struct object_block *head)
{
	return READ(target, start, head) && head->magic == OBJECT_BLOCK_MAGIC;
}

struct label {
	uint64_t kind, name;
	unsigned int bits; /* enum object_label */
};

/* Takes the label off @trace. Without one, @label is left as it is. */
static void take_label(struct trace *trace, struct label *label)
{
	uint64_t *frames = trace->frames;

	if (!(frames[0] & LABEL_FORM_MASK))
		return;
	*label = (struct label){ frames[0] & ~(uint64_t)LABEL_MASK, frames[1],
				 frames[0] & LABEL_MASK };
	memmove(frames, frames + 2, sizeof(trace->frames) - 2 * sizeof(*frames));
	frames[TRACE_DEPTH - 2] = frames[TRACE_DEPTH - 1] = 0;
}

void object_from_block(const struct target *target, struct block *block)
{
	struct object_block head;
	struct label label = {};
	enum object_label form;

	take_label(&block->allocated, &label);
	take_label(&block->freed, &label);
	/* Without stacks, the head of a large object is all that tells. */
	if (!label.bits && read_head(target, block->start, &head) &&
	    head.size + OBJECT_HEAD_SIZE == block->size)
		label = (struct label){ (uint64_t)head.kind, (uint64_t)head.name, LABEL_LARGE };

	form = label.bits & LABEL_FORM_MASK;
	if (form == LABEL_SHARED) {
		block->start = block->size = 0;
	} else if (form == LABEL_LARGE) {
		block->start += OBJECT_HEAD_SIZE;
		block->size -= block->size < OBJECT_HEAD_SIZE ? block->size : OBJECT_HEAD_SIZE;
	}
	if (form)
		describe(target, label.kind, label.name, block);
	block->object.was_reset = !!(label.bits & LABEL_RESET);
}

/* A search for the pointer's object in one block of small objects. */
struct search {
	const struct inquiry *inquiry;
	uint64_t start;
	uint64_t offset; /* of the address */
	union {
		struct object_block head;
		struct object_header granules[OBJECT_MAX_BLOCK / MTECTL_GRANULE];
	};
};

static uint64_t offset_of_object(const struct object_header *header)
{
	return (header->granules_into_block + 1ULL) * MTECTL_GRANULE;
}

/*
 * The header at @offset, if that looks like one. Headers from the block's earlier lives count too,
 * as long as nothing has overwritten them.
 */
static const struct object_header *header_at(const struct search *search, uint64_t offset)
{
	const struct object_header *header = &search->granules[offset / MTECTL_GRANULE];

	if (header->state < OBJECT_LIVE || header->granules_into_block != offset / MTECTL_GRANULE ||
	    !header->size || header->size > OBJECT_MAX_SHARED)
		return NULL;
	return header;
}

/* Whether @header is from the block's present life, and so has the owner that the head names. */
static bool is_of_present_owner(const struct search *search, const struct object_header *wanted)
{
	const struct object_header *header;

	for (uint64_t at = sizeof(search->head); at < search->head.size;
	     at = offset_of_object(header) + object_capacity(header->size)) {
		header = header_at(search, at);
		if (!header || (header->state == OBJECT_RESET && at >= search->head.live_from))
			return false;
		if (header == wanted)
			return true;
	}
	return false;
}

static void describe_small(const struct search *search, const struct object_header *header,
			   struct block *block)
{
	describe(search->inquiry->target, (uint64_t)search->head.kind,
		 is_of_present_owner(search, header) ? (uint64_t)search->head.name : 0, block);
}

static const struct block *object_at(const struct search *search,
				     const struct object_header *header, struct block *block)
{
	const struct target *target = search->inquiry->target;

	if (!header)
		return NULL;
	*block = (struct block){ .start = search->start + offset_of_object(header),
				 .size = header->size,
				 .is_freed = header->state != OBJECT_LIVE,
				 .object.was_reset = header->state == OBJECT_RESET };
	for (size_t i = 0; i < ARRAY_SIZE(header->sites); i++)
		block->allocated.frames[i] = expand_site(target, header->sites[i]);
	block->freed.frames[0] = expand_site(target, header->free_site);
	describe_small(search, header, block);
	return block;
}

/* The object with @tag whose place has the address, or NULL. */
static const struct object_header *find_around(const struct search *search, unsigned int tag)
{
	for (uint64_t at = search->offset & -MTECTL_GRANULE; at > sizeof(search->head);
	     at -= MTECTL_GRANULE) {
		const struct object_header *header = header_at(search, at - MTECTL_GRANULE);

		if (header && header->tag == tag &&
		    search->offset < at + object_capacity(header->size))
			return header;
	}
	return NULL;
}

/*
 * The live object with the pointer's tag that lies wholly below the address for a @step of -16, or
 * above it for 16. With @must_touch, no other live object may lie between them.
 */
static const struct object_header *find_beside(const struct search *search, int step,
					       bool must_touch)
{
	for (uint64_t at = search->offset & -MTECTL_GRANULE; at < search->head.size; at += step) {
		const struct object_header *header = header_at(search, at);
		int64_t distance;

		if (!header || header->state != OBJECT_LIVE)
			continue;
		distance = (int64_t)(step < 0 ? search->offset - offset_of_object(header) -
							header->size :
						offset_of_object(header) - search->offset);
		if (distance < 0)
			continue;
		if (header->tag == search->inquiry->fault->pointer_tag)
			return must_touch || distance <= COPY_REACH ? header : NULL;
		if (must_touch)
			break;
	}
	return NULL;
}

static bool blame_beside(const struct search *search, bool must_touch)
{
	struct block below, above;

	return blame_neighbours(
		search->inquiry,
		object_at(search, find_beside(search, -MTECTL_GRANULE, must_touch), &below),
		object_at(search, find_beside(search, MTECTL_GRANULE, must_touch), &above));
}

/* For a pointer that only its tag marks as stale. @successor has its place now, or is NULL. */
static bool blame_forgotten(const struct search *search, const struct object_header *successor)
{
	struct block block = { .is_freed = true };

	if (successor)
		block.start = search->start + offset_of_object(successor);
	describe_small(search, successor, &block);
	search->inquiry->result->uncertain = true;
	return blame(search->inquiry, CAUSE_USE_AFTER_FREE, &block);
}

static const struct object_header *find_successor(const struct search *search,
						  const struct heap_control *heap)
{
	unsigned int tag = search->inquiry->fault->pointer_tag;
	const struct object_header *header = NULL;

	for (unsigned int step = 1; step <= LIKELY_REUSES * OBJECT_REUSE_STEPS && !header; step++) {
		tag = heap->next_tag[tag] % 16;
		if (step % OBJECT_REUSE_STEPS == 0)
			header = find_around(search, tag);
	}
	return header;
}

static bool read_block(struct search *search)
{
	const struct target *target = search->inquiry->target;
	struct object_block head;

	if (!read_head(target, search->start, &head) || head.size > OBJECT_MAX_BLOCK ||
	    search->offset >= head.size ||
	    !target_read(target, search->start, search->granules, head.size))
		return false;
	/* Another thread of the process may have changed it since. */
	search->head = head;
	return header_at(search, sizeof(head));
}

bool blame_small_object(const struct inquiry *inquiry, const struct heap_control *heap,
			uint64_t start, bool may_guess)
{
	struct search search = { inquiry, start, .offset = inquiry->fault->address - start };
	const struct object_header *header;
	struct block block;

	if (!read_block(&search))
		return false;
	header = find_around(&search, inquiry->fault->pointer_tag);
	if (header) {
		object_at(&search, header, &block);
		return blame_access(inquiry, &block) || blame(inquiry, CAUSE_UNKNOWN, &block);
	}
	if (blame_beside(&search, true))
		return true;
	if (!may_guess)
		return false;
	header = find_successor(&search, heap);
	return (!header && blame_beside(&search, false)) || blame_forgotten(&search, header);
}

void object_settle_cause(struct diagnosis *diagnosis, enum heap_error_kind error)
{
	const struct block *block = &diagnosis->block;
	uint64_t before = block->start - diagnosis->address, prefix = block->object.kind.prefix;
	bool is_at_start = before <= prefix || before == prefix + sizeof(struct object_header);

	if (!block->object.kind.allocator[0])
		return;
	/* A free begins by reading the prefix and the header, and so may fault before the heap looks. */
	if (block->is_freed && is_at_start && before)
		diagnosis->found_by_heap = true;
	if (!diagnosis->found_by_heap)
		return;

	if (error == HEAP_BAD_CANARY) {
		diagnosis->cause = CAUSE_BUFFER_OVERFLOW;
		diagnosis->address = block->start + block->size;
	} else if (block->is_freed && (is_at_start || !block->start)) {
		diagnosis->cause = CAUSE_DOUBLE_FREE;
		diagnosis->address = block->start ?: diagnosis->address;
	} else if (diagnosis->cause != CAUSE_DOUBLE_FREE) {
		diagnosis->cause = CAUSE_INVALID_FREE;
	}
}
