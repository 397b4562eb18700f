// SPDX-License-Identifier: GPL-2.0-or-later
/* Asks each source about a fault, and holds the reasoning that they share. */
#include "base/cleanup.h"
#include "fault/source.h"

/* A CPU may name any byte of an access, and one access is at most this long. */
#define WIDEST_ACCESS 64

#define SOURCE_ENTRY(function, freed_cause) { function, freed_cause }

static const struct {
	source_fn *diagnose;
	enum cause freed_cause;
} sources[] = { FAULT_SOURCES(SOURCE_ENTRY) };

const char *cause_name(uint32_t cause)
{
	static const char *const names[CAUSE_COUNT] = {
		[CAUSE_UNKNOWN] = "unknown",
		[CAUSE_USE_AFTER_FREE] = "use-after-free",
		[CAUSE_BUFFER_OVERFLOW] = "buffer-overflow",
		[CAUSE_BUFFER_UNDERFLOW] = "buffer-underflow",
		[CAUSE_DOUBLE_FREE] = "double-free",
		[CAUSE_INVALID_FREE] = "invalid-free",
		[CAUSE_STALE_FRAME] = "stale-frame",
		[CAUSE_STRIPPED_TAG] = "stripped-tag",
	};

	return names[cause < CAUSE_COUNT ? cause : CAUSE_UNKNOWN];
}

bool blame(const struct inquiry *inquiry, enum cause cause, const struct block *block)
{
	inquiry->result->cause = cause;
	inquiry->result->block = *block;
	return true;
}

static enum cause cause_of_access(const struct inquiry *inquiry, const struct block *block)
{
	uint64_t address = inquiry->fault->address;

	if (block->is_freed)
		return inquiry->freed_cause;
	if (address < block->start)
		return CAUSE_BUFFER_UNDERFLOW;
	if (address + WIDEST_ACCESS > block->start + block->size)
		return CAUSE_BUFFER_OVERFLOW;
	return CAUSE_UNKNOWN;
}

bool blame_access(const struct inquiry *inquiry, const struct block *block)
{
	enum cause cause = cause_of_access(inquiry, block);

	return cause != CAUSE_UNKNOWN && blame(inquiry, cause, block);
}

/* A live block is likelier than a freed one, and otherwise the nearer is. */
static bool is_likelier_below(uint64_t address, const struct block *below,
			      const struct block *above)
{
	if (below->is_freed != above->is_freed)
		return above->is_freed;
	return address - (below->start + below->size) < above->start - address;
}

bool blame_neighbours(const struct inquiry *inquiry, const struct block *below,
		      const struct block *above)
{
	const struct block *likelier = below, *rival = above;

	if (!below || (above && !is_likelier_below(inquiry->fault->address, below, above))) {
		likelier = above;
		rival = below;
	}
	/* A report's list of candidates has no place for a frame's number. */
	if (rival && !rival->frame.pool[0]) {
		inquiry->result->rival_cause = cause_of_access(inquiry, rival);
		if (inquiry->result->rival_cause != CAUSE_UNKNOWN)
			inquiry->result->rival = *rival;
	}
	return likelier && blame_access(inquiry, likelier);
}

void diagnose(const struct target *target, const struct mtectl_fault *fault,
	      struct diagnosis *diagnosis)
{
	*diagnosis = (struct diagnosis){ .address = fault->address };
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		struct inquiry inquiry = { target, fault, sources[i].freed_cause, diagnosis };

		if (sources[i].diagnose(&inquiry))
			break;
	}
	/* The module says so for any slot, live or not. */
	if (fault->flags & MTECTL_FAULT_STRIPPED)
		diagnosis->cause = CAUSE_STRIPPED_TAG;
}
