// SPDX-License-Identifier: GPL-2.0-or-later
/* The helpers for own allocators, through the slab of docs/library.md. */
#include <signal.h>
#include <sys/wait.h>

#include "test.h"

#define SLOTS 6
#define REUSES 4

struct slab {
	char *unused;
	void *free;
	size_t size;
};

static void *slab_alloc(struct slab *slab)
{
	void *slot = slab->free;

	if (slot) {
		slab->free = *(void **)mtectl_untag(slot);
	} else {
		slot = slab->unused;
		slab->unused += slab->size;
	}
	return mtectl_tag_zero(slot, slab->size);
}

static void slab_free(struct slab *slab, void *slot)
{
	*(void **)mtectl_release(slot, slab->size) = slab->free;
	slab->free = slot;
}

static void churn(size_t size)
{
	char *memory = mtectl_tags_map(SLOTS * size), *past[SLOTS][REUSES + 1] = {};
	struct slab slab = { memory, NULL, size };
	uint64_t seed = size;

	REQUIRE(memory && mtectl_tagging == !!TAGGED);
	for (size_t i = 0; i < SLOTS; i++)
		past[i][0] = slab_alloc(&slab);
	for (int step = 0; step < 60; step++) {
		char **slot = past[next_random(&seed) % SLOTS];

		slab_free(&slab, memset(slot[0], 1, size));
		REQUIRE_CAUGHT(slot[0] + size - 1);
		memmove(slot + 1, slot, REUSES * sizeof(*slot));
		slot[0] = slab_alloc(&slab);
		REQUIRE(is_all(slot[0], 0, size));
		REQUIRE_CAUGHT(slot[0] - 1);
		REQUIRE_CAUGHT(slot[0] + size);
		for (size_t i = 1; i <= REUSES && slot[i]; i++)
			REQUIRE_CAUGHT(slot[i]);
	}
	mtectl_tags_unmap(memory, SLOTS * size);
}

static void test_slab(void)
{
	churn(16);
	churn(4112);
}

static void test_arena(void)
{
	char *arena = mtectl_tags_map(65536), *objects[20], *at = arena;

	for (size_t i = 0; i < ARRAY_SIZE(objects); i++) {
		objects[i] = memset(mtectl_tag(at, 7 * i + 1), 1, 7 * i + 1);
		at += mtectl_round_to_granule(7 * i + 1);
	}
	REQUIRE(mtectl_release(arena, at - arena) == arena && arena[0] == 1);
	for (size_t i = 0; i < ARRAY_SIZE(objects); i++)
		REQUIRE_CAUGHT(objects[i]);
}

static void test_retag(void)
{
	char *old = memset(mtectl_tag(mtectl_tags_map(4096), 4096), 5, 4096);

	REQUIRE(is_all(mtectl_retag(old, 4096), 5, 4096));
	REQUIRE_CAUGHT(old);
	REQUIRE_CAUGHT(old + 4095);
}

static void test_double_release(void)
{
	char *slot = mtectl_tag(mtectl_tags_map(32), 32);
	pid_t child;
	int status;

	mtectl_release(slot, 32);
	child = fork();
	if (!child)
		_exit(!mtectl_release(slot, 32));
	REQUIRE(waitpid(child, &status, 0) == child);
	REQUIRE(WTERMSIG(status) == (TAGGED ? SIGSEGV : 0));
}

/* The outer suspension stands for a pause of audit mode, which ends inside the inner one. */
static void test_pause_ends_while_suspended(void)
{
	char *block = mtectl_tag(mtectl_tags_map(32), 16);

#ifdef __aarch64__
	if (TAGGED) {
		uint64_t outer = mtectl_checks_suspend(), inner = mtectl_checks_suspend();

		mtectl_checks_restore(inner);
		REQUIRE(!faults(block + 16));
		inner = mtectl_checks_suspend();
		mtectl_checks_restore(outer);
		mtectl_checks_restore(inner);
	}
#endif
	REQUIRE_CAUGHT(block + 16);
}

static void test_bad_sizes(void)
{
	REQUIRE(!mtectl_tags_map(0) && errno == EINVAL);
	REQUIRE(!mtectl_tags_map(SIZE_MAX) && errno == ENOMEM);
	mtectl_tags_unmap(NULL, 0);
}

const struct test helper_tests[] = {
	{ "slab", test_slab },
	{ "arena", test_arena },
	{ "retag", test_retag },
	{ "double_release", test_double_release },
	{ "bad_sizes", test_bad_sizes },
	{ "pause_ends_while_suspended", test_pause_ends_while_suspended },
	{},
};
