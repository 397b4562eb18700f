// SPDX-License-Identifier: MIT
/*
 * jemalloc's mallctl(), by name and by mib. Questions about a block are answered for ours, which
 * jemalloc would crash on. Statistics include our blocks, as if they were in arena 0 and in
 * jemalloc's own size classes, because servers size caches and start defragmenting by them.
 */
#include <errno.h>

#include "heap/large.h"
#include "hooks/entry.h"
#include "hooks/jemalloc.h"

#define MIB_MAX 8
#define BINS_MAX 128
#define ALL_ARENAS 4096

enum control {
	EPOCH,
	BATCH_QUERY,
	QUERY,
	LOOKUP,
	TCACHE_FLUSH,
	PURGE,
	RESET,
	DESTROY,
	EXTENT_HOOKS,
	/* From here on, each is a size_t to which our blocks are added. */
	ALLOCATED,
	ACTIVE,
	RESIDENT,
	MAPPED,
	ARENA_SMALL,
	ARENA_LARGE,
	ARENA_ACTIVE_PAGES,
	ARENA_DIRTY_PAGES,
	ARENA_RESIDENT,
	ARENA_MAPPED,
	BIN_REGIONS,
	BIN_SLABS,
	BIN_NONFULL_SLABS,
	CONTROL_COUNT
};

/* A mib has a number for each part of the name. Those at @arena_at and @bin_at, unless 0, vary. */
static const struct {
	const char *name;
	uint8_t arena_at, bin_at;
} controls[CONTROL_COUNT] = {
	[EPOCH] = { "epoch", 0, 0 },
	[BATCH_QUERY] = { "experimental.utilization.batch_query", 0, 0 },
	[QUERY] = { "experimental.utilization.query", 0, 0 },
	[LOOKUP] = { "arenas.lookup", 0, 0 },
	[TCACHE_FLUSH] = { "thread.tcache.flush", 0, 0 },
	[PURGE] = { "arena.0.purge", 1, 0 },
	[RESET] = { "arena.0.reset", 1, 0 },
	[DESTROY] = { "arena.0.destroy", 1, 0 },
	[EXTENT_HOOKS] = { "arena.0.extent_hooks", 1, 0 },
	[ALLOCATED] = { "stats.allocated", 0, 0 },
	[ACTIVE] = { "stats.active", 0, 0 },
	[RESIDENT] = { "stats.resident", 0, 0 },
	[MAPPED] = { "stats.mapped", 0, 0 },
	[ARENA_SMALL] = { "stats.arenas.0.small.allocated", 2, 0 },
	[ARENA_LARGE] = { "stats.arenas.0.large.allocated", 2, 0 },
	[ARENA_ACTIVE_PAGES] = { "stats.arenas.0.pactive", 2, 0 },
	[ARENA_DIRTY_PAGES] = { "stats.arenas.0.pdirty", 2, 0 },
	[ARENA_RESIDENT] = { "stats.arenas.0.resident", 2, 0 },
	[ARENA_MAPPED] = { "stats.arenas.0.mapped", 2, 0 },
	[BIN_REGIONS] = { "stats.arenas.0.bins.0.curregs", 2, 4 },
	[BIN_SLABS] = { "stats.arenas.0.bins.0.curslabs", 2, 4 },
	[BIN_NONFULL_SLABS] = { "stats.arenas.0.bins.0.nonfull_slabs", 2, 4 },
};

struct mib {
	size_t parts[MIB_MAX];
	size_t length; /* 0 if this jemalloc lacks the control */
};

/* One of jemalloc's small size classes, and what our blocks add to it, in its units. */
struct bin_share {
	size_t region_size;
	uint32_t regions_per_slab;
	size_t regions, slabs, nonfull_slabs;
};

/* What is known of one copy of jemalloc. Mibs and size classes differ from build to build. */
struct jemalloc {
	struct jemalloc *older;
	uintptr_t identity; /* the address of its mallctlnametomib() */
	struct mib mibs[CONTROL_COUNT], arena_count;
	size_t page_size;
	unsigned int bin_count;
	/* Like jemalloc's own, these change only when "epoch" is written, and so agree with each other. */
	struct heap_totals totals;
	size_t large_bytes;
	struct bin_share bins[BINS_MAX];
};

struct ctl_request {
	const size_t *mib;
	size_t length;
	void *old;
	size_t *old_size;
	void *new;
	size_t new_size;
	const uintptr_t *next;
};

static struct jemalloc *jemallocs;

static struct mib mib_of(const char *name, const uintptr_t *next)
{
	struct mib mib = { .length = MIB_MAX };

	if (NEXT(mallctlnametomib)(name, mib.parts, &mib.length))
		mib.length = 0;
	return mib;
}

static bool read_mib(const struct mib *mib, void *value, size_t size, const uintptr_t *next)
{
	return mib->length && !NEXT(mallctlbymib)(mib->parts, mib->length, value, &size, NULL, 0);
}

static bool read_name(const char *name, void *value, size_t size, const uintptr_t *next)
{
	return !NEXT(mallctl)(name, value, &size, NULL, 0);
}

static void learn_bins(struct jemalloc *jemalloc, const uintptr_t *next)
{
	struct mib size = mib_of("arenas.bin.0.size", next),
		   regions = mib_of("arenas.bin.0.nregs", next);
	unsigned int count = 0;

	read_name("arenas.nbins", &count, sizeof(count), next);
	for (; jemalloc->bin_count < min_size(count, BINS_MAX); jemalloc->bin_count++) {
		struct bin_share *bin = &jemalloc->bins[jemalloc->bin_count];

		size.parts[2] = regions.parts[2] = jemalloc->bin_count;
		if (!read_mib(&size, &bin->region_size, sizeof(bin->region_size), next) ||
		    !read_mib(&regions, &bin->regions_per_slab, sizeof(bin->regions_per_slab),
			      next))
			return;
	}
}

static size_t divide_up(size_t dividend, size_t divisor)
{
	return (dividend + divisor - 1) / divisor;
}

/* Our slots go up to larger sizes than jemalloc's regions. The last bin stands for all of those. */
static struct bin_share *bin_for(struct jemalloc *jemalloc, size_t slot_size)
{
	struct bin_share *bin = jemalloc->bins;

	while (bin + 1 < jemalloc->bins + jemalloc->bin_count && bin->region_size < slot_size)
		bin++;
	return bin;
}

/* Bytes are converted, not counts, so that callers work out the memory that is really wasted. */
static void refresh(struct jemalloc *jemalloc)
{
	unsigned int size_class = 0;

	jemalloc->large_bytes = large_bytes_in_use();
	jemalloc->totals = block_totals();
	for (struct bin_share *bin = jemalloc->bins; bin < jemalloc->bins + jemalloc->bin_count;
	     bin++) {
		size_t slab_size = bin->region_size * bin->regions_per_slab;
		size_t used = 0, unused = 0, partial = 0;

		for (; size_class < CLASSES && bin_for(jemalloc, class_size(size_class)) == bin;
		     size_class++) {
			struct class_totals class = arena_class_totals(size_class);
			size_t slots = class.spans * class.slots_per_span;

			/* The counts are read without locks, and so may disagree a little. */
			used += class.slots * class.slot_size;
			unused += (slots - min_size(class.slots, slots)) * class.slot_size;
			partial += class.partial_spans * class.slots_per_span * class.slot_size;
		}
		bin->slabs = divide_up(used + unused, slab_size);
		bin->regions = bin->slabs * bin->regions_per_slab - unused / bin->region_size;
		bin->nonfull_slabs = min_size(divide_up(partial, slab_size), bin->slabs);
	}
}

/* NULL if there is no memory. Two threads may each add the same copy, which does no harm. */
static struct jemalloc *jemalloc_behind(const uintptr_t *next)
{
	struct jemalloc *jemalloc = __atomic_load_n(&jemallocs, __ATOMIC_ACQUIRE);

	for (; jemalloc; jemalloc = jemalloc->older)
		if (jemalloc->identity == next[NEXT_mallctlnametomib])
			return jemalloc;
	jemalloc = region_take_struct(sizeof(*jemalloc));
	if (!jemalloc)
		return NULL;

	jemalloc->identity = next[NEXT_mallctlnametomib];
	for (size_t i = 0; i < CONTROL_COUNT; i++)
		jemalloc->mibs[i] = mib_of(controls[i].name, next);
	jemalloc->arena_count = mib_of("arenas.narenas", next);
	if (!read_name("arenas.page", &jemalloc->page_size, sizeof(size_t), next))
		jemalloc->page_size = heap.page_size;
	learn_bins(jemalloc, next);
	refresh(jemalloc);

	while (!__atomic_compare_exchange_n(&jemallocs, &jemalloc->older, jemalloc, false,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		continue;
	return jemalloc;
}

static bool is_request_for(const struct ctl_request *request, const struct mib *mib,
			   enum control control)
{
	if (!mib->length || request->length != mib->length || request->mib[0] != mib->parts[0])
		return false;
	for (size_t i = 1; i < mib->length; i++)
		if (request->mib[i] != mib->parts[i] && i != controls[control].arena_at &&
		    i != controls[control].bin_at)
			return false;
	return true;
}

/* Before ALL_ARENAS, the number of arenas was the index for all of them, and still is. */
static bool includes_our_blocks(const struct jemalloc *jemalloc, const struct ctl_request *request,
				enum control control)
{
	size_t arena = controls[control].arena_at ? request->mib[controls[control].arena_at] : 0;
	unsigned int count;

	return !arena || arena == ALL_ARENAS ||
	       (read_mib(&jemalloc->arena_count, &count, sizeof(count), request->next) &&
		arena == count);
}

static int pass_on(const struct ctl_request *request)
{
	const uintptr_t *next = request->next;

	return NEXT(mallctlbymib)(request->mib, request->length, request->old, request->old_size,
				  request->new, request->new_size);
}

/* Whether the request is about @count pointers, and has room for as many answers. */
static bool has_shape(const struct ctl_request *request, size_t count, size_t answer_size)
{
	return count && request->new && request->new_size == count * sizeof(void *) &&
	       request->old && request->old_size && *request->old_size == count *answer_size;
}

/* A block that asked for no arena is said to be in the calling thread's, as it would mostly be. */
static int look_up(const struct ctl_request *request)
{
	const uintptr_t *next = request->next;
	unsigned int arena;

	if (!request->new || request->new_size != sizeof(void *) ||
	    !heap_owns(*(void **)request->new))
		return pass_on(request);
	arena = jemalloc_arena_asked_for(*(void **)request->new);
	if (!arena)
		return NEXT(mallctl)("thread.arena", request->old, request->old_size, NULL, 0);
	if (!has_shape(request, 1, sizeof(arena)))
		return EINVAL;
	*(unsigned int *)request->old = arena - 1;
	return 0;
}

/* A span is described as a slab of jemalloc's that is as full. Callers tell the bin by its shape. */
static struct jemalloc_bin_use use_around(struct jemalloc *jemalloc, void *pointer)
{
	const struct bin_share *bin;
	struct block block;
	size_t unused;

	if (!block_containing(mtectl_address_of((uintptr_t)pointer), &block))
		return (struct jemalloc_bin_use){};
	bin = bin_for(jemalloc, block.span ? block.span->slot_size : SIZE_MAX);
	if (!block.span || block.span->slot_size > bin->region_size)
		return (struct jemalloc_bin_use){
			.slab = { 0, 1, align_up(block.size, jemalloc->page_size) }
		};

	unused = (size_t)block.span->free_count * bin->regions_per_slab;
	unused = (unused + block.span->slot_count / 2) / block.span->slot_count;
	return (struct jemalloc_bin_use){
		.slab = { unused, bin->regions_per_slab, bin->regions_per_slab * bin->region_size },
		.free_regions = bin->slabs * bin->regions_per_slab - bin->regions,
		.regions = bin->slabs * bin->regions_per_slab,
	};
}

static int query(struct jemalloc *jemalloc, const struct ctl_request *request)
{
	if (!has_shape(request, 1, sizeof(struct jemalloc_bin_use)) ||
	    !heap_owns(*(void **)request->new))
		return pass_on(request);
	*(struct jemalloc_bin_use *)request->old = use_around(jemalloc, *(void **)request->new);
	return 0;
}

static int query_batch(struct jemalloc *jemalloc, const struct ctl_request *request)
{
	size_t count = request->new_size / sizeof(void *), size = sizeof(struct jemalloc_slab_use);
	struct jemalloc_slab_use *uses = request->old;
	void **pointers = request->new;

	if (!has_shape(request, count, size))
		return pass_on(request);
	for (size_t i = 0; i < count; i++) {
		struct ctl_request one = { request->mib, request->length, &uses[i],	&size,
					   &pointers[i], sizeof(void *),  request->next };
		int err = 0;

		if (heap_owns(pointers[i]))
			uses[i] = use_around(jemalloc, pointers[i]).slab;
		else
			err = pass_on(&one);
		if (err)
			return err;
	}
	return 0;
}

static size_t share_of_bin(const struct jemalloc *jemalloc, size_t index, enum control control)
{
	if (index >= jemalloc->bin_count)
		return 0;
	if (control == BIN_REGIONS)
		return jemalloc->bins[index].regions;
	return control == BIN_SLABS ? jemalloc->bins[index].slabs :
				      jemalloc->bins[index].nonfull_slabs;
}

static size_t share_of(const struct jemalloc *jemalloc, const struct ctl_request *request,
		       enum control control)
{
	const struct heap_totals *totals = &jemalloc->totals;

	switch (control) {
	case ALLOCATED:
		return totals->allocated;
	case ARENA_SMALL:
		return totals->allocated - min_size(jemalloc->large_bytes, totals->allocated);
	case ARENA_LARGE:
		return jemalloc->large_bytes;
	case ACTIVE:
		return totals->active;
	case ARENA_ACTIVE_PAGES:
		return divide_up(totals->active, jemalloc->page_size);
	case ARENA_DIRTY_PAGES:
		return (totals->resident - totals->active) / jemalloc->page_size;
	case BIN_REGIONS:
	case BIN_SLABS:
	case BIN_NONFULL_SLABS:
		return share_of_bin(jemalloc, request->mib[controls[control].bin_at], control);
	default:
		return totals->resident;
	}
}

/* jemalloc has done its part. */
static void do_our_part(struct jemalloc *jemalloc, const struct ctl_request *request,
			enum control control)
{
	switch (control) {
	case EPOCH:
		if (request->new)
			refresh(jemalloc);
		break;
	case TCACHE_FLUSH:
		cache_flush(thread_cache_peek());
		break;
	case PURGE:
		if (includes_our_blocks(jemalloc, request, control))
			block_trim(false);
		break;
	case RESET:
	case DESTROY:
		jemalloc_leave_arenas_alone();
		break;
	case EXTENT_HOOKS:
		if (request->new)
			jemalloc_forget_arena(request->mib[1]);
		break;
	default:
		if (request->old && request->old_size &&
		    includes_our_blocks(jemalloc, request, control))
			*(size_t *)request->old += share_of(jemalloc, request, control);
	}
}

static int hook_mallctlbymib(const size_t *mib, size_t length, void *old, size_t *old_size,
			     void *new, size_t new_size, const uintptr_t *next)
{
	const struct ctl_request request = { mib, length, old, old_size, new, new_size, next };
	/* Until the heap has started there is no block, and no memory for what we learn. */
	struct jemalloc *jemalloc = heap.high ? jemalloc_behind(next) : NULL;
	enum control control = 0;
	int err;

	if (!jemalloc)
		return pass_on(&request);
	while (control < CONTROL_COUNT &&
	       !is_request_for(&request, &jemalloc->mibs[control], control))
		control++;

	switch (control) {
	case LOOKUP:
		return look_up(&request);
	case QUERY:
		return query(jemalloc, &request);
	case BATCH_QUERY:
		return query_batch(jemalloc, &request);
	default:
		err = pass_on(&request);
		if (!err && control < CONTROL_COUNT)
			do_our_part(jemalloc, &request, control);
		return err;
	}
}
HOOK(mallctlbymib, 6);
REFERENCE(mallctlnametomib);

static int hook_mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size,
			const uintptr_t *next)
{
	struct mib mib = mib_of(name, next);

	if (!mib.length)
		return NEXT(mallctl)(name, old, old_size, new, new_size);
	return hook_mallctlbymib(mib.parts, mib.length, old, old_size, new, new_size, next);
}
HOOK(mallctl, 5);
EXPORT(int, mallctl, (const char *name, void *old, size_t *old_size, void *new, size_t new_size),
       name, old, old_size, new, new_size);
