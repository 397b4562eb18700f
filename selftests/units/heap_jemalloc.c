// SPDX-License-Identifier: GPL-2.0-or-later
/* These need jemalloc loaded behind the heap. */
#include <dlfcn.h>

#include "heap_checks.h"
#include "hooks/jemalloc.h"

#define CALL(function) ((__typeof__(function) *)dlsym(RTLD_DEFAULT, #function))
#define HOOK_COUNT 9

UNIT(extended_calls_agree_with_the_guards)
{
	char *block = CALL(mallocx)(100, 8);

	check_block(block, 100);
	ck_assert_uint_eq((uintptr_t)block % 256, 0);
	ck_assert_uint_eq(CALL(nallocx)(100, 8), 100);
	ck_assert_uint_eq(CALL(sallocx)(block, 0), 100);

	block = CALL(rallocx)(memset(block, 4, 100), 3000, 12 | MALLOCX_ZERO);
	check_block(block, 3000);
	ck_assert((uintptr_t)block % 4096 == 0 && is_filled(block, 100, 4) &&
		  is_filled(block + 100, 2900, 0));

	ck_assert_uint_eq(CALL(xallocx)(block, 3500, 0, 0), 3500);
	check_block(block, 3500);
	ck_assert_uint_eq(CALL(xallocx)(block, MIB, 0, 0), 3500);
	CALL(sdallocx)(block, 3500, 0);
	ck_assert(!is_reachable(block));

	block = CALL(mallocx)(24, 0);
	CALL(dallocx)(block, 0);
	ck_assert(!is_reachable(block));
}

UNIT(only_arenas_with_their_own_hooks_stay_with_jemalloc)
{
	static void *copied[HOOK_COUNT];
	void *hooks, *own = copied;
	size_t size = sizeof(hooks), index_size = sizeof(unsigned int);
	unsigned int plain, custom;
	char *block;

	ck_assert(!CALL(mallctl)("arena.0.extent_hooks", &hooks, &size, NULL, 0));
	memcpy(copied, hooks, sizeof(copied));
	ck_assert(!CALL(mallctl)("arenas.create", &plain, &index_size, NULL, 0));
	ck_assert(!CALL(mallctl)("arenas.create", &custom, &index_size, &own, sizeof(own)));

	check_block(CALL(mallocx)(50, MALLOCX_ARENA(plain)), 50);
	block = CALL(mallocx)(50, MALLOCX_ARENA(custom));
	ck_assert_uint_eq(tag_of(block), 0);
	ck_assert_uint_eq(CALL(sallocx)(block, 0), CALL(nallocx)(50, MALLOCX_ARENA(custom)));
	free(block);
}
