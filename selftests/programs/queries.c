// SPDX-License-Identifier: GPL-2.0-or-later
/* queries ALLOCATOR [LIBRARY PREFIX]: asks an allocator's own interface about mtectl's blocks. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>

#include "hooks/jemalloc.h"
#include "program.h"

#define MIB (1L << 20)
#define BLOCK_SIZE 1000
#define BLOCK_COUNT 4000
#define TOTAL (BLOCK_SIZE * BLOCK_COUNT + 2 * MIB)
#define ALL_ARENAS "4096"

static void *library = RTLD_DEFAULT;
static const char *prefix = "";
static void *old_block, *blocks[BLOCK_COUNT], *large;

static void *find(const char *name)
{
	char prefixed[100];
	void *function;

	snprintf(prefixed, sizeof(prefixed), "%s%s", prefix, name);
	function = dlsym(library, prefixed);
	REQUIRE(function);
	return function;
}

#define CALL(function) ((__typeof__(function) *)find(#function))

static void allocate_all(void)
{
	void *(*allocate)(size_t) = CALL(malloc);

	for (size_t i = 0; i < BLOCK_COUNT; i++)
		blocks[i] = allocate(BLOCK_SIZE);
	large = allocate(2 * MIB);
	REQUIRE(tag_of(blocks[0]));
}

/* All of @total_count totals must grow by what is allocated, and by no more. */
static void check_totals(size_t (*read_total)(size_t), size_t total_count)
{
	size_t before[16];

	for (size_t i = 0; i < total_count; i++)
		before[i] = read_total(i);
	allocate_all();
	for (size_t i = 0; i < total_count; i++) {
		long growth = read_total(i) - before[i];

		if (labs(growth - TOTAL) > TOTAL / 4)
			fprintf(stderr, "total %zu grew by %ld\n", i, growth);
		REQUIRE(labs(growth - TOTAL) <= TOTAL / 4);
	}
}

static void check_release(void (*release_memory)(void))
{
	long before;

	for (size_t i = 0; i < BLOCK_COUNT; i++)
		CALL(free)(blocks[i]);
	before = status_kilobytes("RssAnon");
	release_memory();
	REQUIRE(status_kilobytes("RssAnon") < before - 256);
}

static size_t mallinfo_total(size_t i)
{
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
	struct mallinfo narrow = mallinfo();
	struct mallinfo2 wide = mallinfo2();
	const size_t totals[] = { narrow.uordblks + narrow.hblkhd, narrow.arena + narrow.hblkhd,
				  wide.uordblks + wide.hblkhd, wide.arena + wide.hblkhd };

	return totals[i];
}

static void trim(void)
{
	malloc_trim(0);
}

static void query_glibc(void)
{
	check_totals(mallinfo_total, 4);
	check_release(trim);
}

/* Asks by name and by mib, which must agree. */
static void control(const char *name, void *old, size_t old_size, void *new, size_t new_size)
{
	size_t mib[8], length = ARRAY_SIZE(mib);
	char again[128];

	REQUIRE(!CALL(mallctl)(name, old, old ? &old_size : NULL, new, new_size));
	REQUIRE(!CALL(mallctlnametomib)(name, mib, &length));
	REQUIRE(!CALL(mallctlbymib)(mib, length, old ? again : NULL, old ? &old_size : NULL, new,
				    new_size));
	REQUIRE(!old || !memcmp(old, again, old_size));
}

static size_t statistic(const char *name)
{
	size_t value;

	control(name, &value, sizeof(value), NULL, 0);
	return value;
}

static void refresh_statistics(void)
{
	uint64_t epoch = 1;

	control("epoch", NULL, 0, &epoch, sizeof(epoch));
}

static size_t jemalloc_total(size_t i)
{
	static const char *const names[] = { "stats.allocated",
					     "stats.active",
					     "stats.resident",
					     "stats.mapped",
					     "stats.arenas." ALL_ARENAS ".resident",
					     "stats.arenas." ALL_ARENAS ".mapped" };

	refresh_statistics();
	if (i < ARRAY_SIZE(names))
		return statistic(names[i]);
	if (i == ARRAY_SIZE(names))
		return statistic("stats.arenas.0.pactive") * statistic("arenas.page");
	return statistic("stats.arenas." ALL_ARENAS ".small.allocated") +
	       statistic("stats.arenas." ALL_ARENAS ".large.allocated");
}

/* As Redis reckons it. */
static size_t wasted_in_bins(void)
{
	unsigned int bin_count, regions;
	size_t wasted = 0, free_regions;
	char name[64];

	refresh_statistics();
	control("arenas.nbins", &bin_count, sizeof(bin_count), NULL, 0);
	for (unsigned int bin = 0; bin < bin_count; bin++) {
		sprintf(name, "arenas.bin.%u.nregs", bin);
		control(name, &regions, sizeof(regions), NULL, 0);
		sprintf(name, "stats.arenas." ALL_ARENAS ".bins.%u.curslabs", bin);
		free_regions = regions * statistic(name);
		sprintf(name, "stats.arenas." ALL_ARENAS ".bins.%u.curregs", bin);
		REQUIRE(free_regions >= statistic(name));
		free_regions -= statistic(name);
		sprintf(name, "arenas.bin.%u.size", bin);
		wasted += free_regions * statistic(name);
	}
	return wasted;
}

static unsigned int arena_of(void *block)
{
	unsigned int arena;

	control("arenas.lookup", &arena, sizeof(arena), &block, sizeof(block));
	return arena;
}

static void check_arenas(void)
{
	size_t size = sizeof(unsigned int);
	unsigned int own, made;
	char name[32];
	void *block;

	control("thread.arena", &own, sizeof(own), NULL, 0);
	REQUIRE(arena_of(blocks[0]) == own && arena_of(large) == own && arena_of(old_block) == own);
	REQUIRE(CALL(mallctl)("arenas.lookup", &own, &size, &large, 4) == EINVAL);

	REQUIRE(!CALL(mallctl)("arenas.create", &made, &size, NULL, 0));
	for (size_t bytes = 40; bytes < 2 * MIB; bytes *= 30) {
		block = CALL(mallocx)(bytes, MALLOCX_ARENA(made));
		REQUIRE((tag_of(block) || bytes > MIB) && arena_of(block) == made);
		block = CALL(rallocx)(block, 2 * bytes, MALLOCX_ARENA(made));
		REQUIRE(arena_of(block) == made);
		CALL(dallocx)(block, 0);
		for (int round = 0; round < 20; round++) {
			block = CALL(malloc)(2 * bytes);
			REQUIRE(arena_of(block) == own);
			CALL(free)(block);
		}
	}

	/* A program that frees by resetting an arena must get blocks that a reset frees. */
	sprintf(name, "arena.%u.reset", made);
	control(name, NULL, 0, NULL, 0);
	REQUIRE(!tag_of(CALL(mallocx)(40, MALLOCX_ARENA(made) | MALLOCX_TCACHE_NONE)));
}

static void check_utilization(void)
{
	void *asked[] = { blocks[BLOCK_COUNT / 2], old_block, large };
	struct jemalloc_slab_use uses[ARRAY_SIZE(asked)];
	size_t wasted = wasted_in_bins();
	struct jemalloc_bin_use bin;

	control("experimental.utilization.batch_query", uses, sizeof(uses), asked, sizeof(asked));
	REQUIRE(!uses[0].free_regions && uses[0].size / uses[0].regions == 1024);
	REQUIRE(uses[1].size / uses[1].regions == 64);
	REQUIRE(!uses[2].free_regions && uses[2].regions == 1 && uses[2].size == 2 * MIB);

	for (size_t i = 1; i < BLOCK_COUNT; i += 2) {
		CALL(dallocx)(blocks[i], MALLOCX_TCACHE_NONE);
		blocks[i] = NULL;
	}
	control("experimental.utilization.query", &bin, sizeof(bin), asked, sizeof(asked[0]));
	REQUIRE(bin.slab.free_regions == bin.slab.regions / 2);
	wasted = wasted_in_bins() - wasted;
	REQUIRE(wasted > BLOCK_COUNT * BLOCK_SIZE * 0.45 &&
		wasted < BLOCK_COUNT * BLOCK_SIZE * 0.55);
	control("experimental.utilization.query", &bin, sizeof(bin), asked, sizeof(asked[0]));
	REQUIRE(bin.free_regions > bin.regions * 0.4 && bin.free_regions < bin.regions * 0.6);
}

static void purge(void)
{
	control("arena." ALL_ARENAS ".purge", NULL, 0, NULL, 0);
}

static void query_jemalloc(void)
{
	check_totals(jemalloc_total, 8);
	check_arenas();
	check_utilization();
	check_release(purge);
}

/* From gperftools' tcmalloc.h and malloc_extension_c.h. These call its C++ interface. */
int MallocExtension_GetNumericProperty(const char *name, size_t *value);
size_t MallocExtension_GetAllocatedSize(const void *block);
size_t MallocExtension_GetEstimatedAllocatedSize(size_t size);
int MallocExtension_GetOwnership(const void *block);
void MallocExtension_ReleaseFreeMemory(void);
size_t tc_malloc_size(void *block);

enum {
	OWNED = 1,
	NOT_OWNED
};

static size_t tcmalloc_total(size_t i)
{
	static const char *const names[] = { "generic.current_allocated_bytes", "generic.heap_size",
					     "generic.total_physical_bytes",
					     "tcmalloc.pageheap_committed_bytes" };
	size_t value;

	if (i >= ARRAY_SIZE(names))
		return mallinfo_total(i - ARRAY_SIZE(names));
	REQUIRE(CALL(MallocExtension_GetNumericProperty)(names[i], &value));
	return value;
}

/* All of these take 64 for their first arguments. Those that they do not have are ignored. */
static void check_tcmalloc_names(void)
{
	static const char *const givers[] = {
		"tc_malloc",
		"tc_malloc_skip_new_handler",
		"tc_memalign",
		"tc_valloc",
		"tc_pvalloc",
		"tc_calloc",
		"tc_new",
		"tc_newarray",
		"tc_new_nothrow",
		"tc_newarray_nothrow",
		"tc_new_aligned",
		"tc_newarray_aligned",
		"tc_new_aligned_nothrow",
		"tc_newarray_aligned_nothrow",
	};
	static const char *const takers[] = {
		"tc_free",
		"tc_cfree",
		"tc_free_sized",
		"tc_delete",
		"tc_deletearray",
		"tc_delete_sized",
		"tc_deletearray_sized",
		"tc_delete_nothrow",
		"tc_deletearray_nothrow",
		"tc_delete_aligned",
		"tc_deletearray_aligned",
		"tc_delete_sized_aligned",
		"tc_deletearray_sized_aligned",
		"tc_delete_aligned_nothrow",
		"tc_deletearray_aligned_nothrow",
	};

	for (size_t i = 0; i < ARRAY_SIZE(givers); i++) {
		void *block = ((void *(*)(size_t, size_t))find(givers[i]))(64, 64);

		REQUIRE(tag_of(block));
		free(block);
	}
	for (size_t i = 0; i < ARRAY_SIZE(takers); i++) {
		void *block = aligned_alloc(64, 64);

		((void (*)(void *, size_t, size_t))find(takers[i]))(block, 64, 64);
		REQUIRE(mtectl_granule_tag((uintptr_t)block) != tag_of(block));
	}
}

static void query_tcmalloc(void)
{
	check_totals(tcmalloc_total, 8);
	check_tcmalloc_names();
	REQUIRE(CALL(MallocExtension_GetAllocatedSize)(blocks[0]) == BLOCK_SIZE);
	REQUIRE(CALL(MallocExtension_GetAllocatedSize)(large) == 2 * MIB);
	REQUIRE(CALL(MallocExtension_GetAllocatedSize)(old_block) == 64);
	REQUIRE(CALL(tc_malloc_size)(blocks[0]) == BLOCK_SIZE);
	REQUIRE(CALL(MallocExtension_GetEstimatedAllocatedSize)(BLOCK_SIZE) == BLOCK_SIZE);
	REQUIRE(CALL(MallocExtension_GetOwnership)(blocks[0]) == OWNED);
	REQUIRE(CALL(MallocExtension_GetOwnership)(large) == OWNED);
	REQUIRE(CALL(MallocExtension_GetOwnership)(old_block) == OWNED);
	REQUIRE(CALL(MallocExtension_GetOwnership)(&large) == NOT_OWNED);
	check_release(CALL(MallocExtension_ReleaseFreeMemory));
}

int main(int count, char **arguments)
{
	REQUIRE(count == 2 || count == 4);
	if (count == 4) {
		library = dlopen(arguments[2], RTLD_NOW);
		prefix = arguments[3];
		REQUIRE(library);
	}
	old_block = CALL(malloc)(64);
	say("ready");
	await_line();

	if (!strcmp(arguments[1], "jemalloc"))
		query_jemalloc();
	else if (!strcmp(arguments[1], "tcmalloc"))
		query_tcmalloc();
	else
		query_glibc();
	return 0;
}
