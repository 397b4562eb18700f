// SPDX-License-Identifier: GPL-2.0-or-later
/* The heap as a drop-in. These run with it preloaded or attached. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "heap_checks.h"

static const size_t sizes[] = { 1,    15,   16,	   17,	      1000,	     1024,
				1025, 5000, 65536, SMALL_MAX, SMALL_MAX + 1, 3 * MIB + 5 };

UNIT(blocks_are_exact_zeroed_and_guarded)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		for (int reuse = 0; reuse < 20; reuse++) {
			char *block = reuse % 2 ? malloc(sizes[i]) : calloc(sizes[i], 1);

			check_block(block, sizes[i]);
			REQUIRE(is_filled(block, sizes[i], 0));
			memset(block, 0x5a, reuse % 3 ? sizes[i] : 1);
			free(block);
		}
	}
}

UNIT(alignments_are_kept)
{
	size_t page = sysconf(_SC_PAGESIZE);
	void *block;

	for (size_t alignment = 8; alignment <= 4 * MIB; alignment *= 2) {
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
			REQUIRE(!posix_memalign(&block, alignment, sizes[i]));
			REQUIRE((uintptr_t)block % alignment == 0 && is_guarded(block, sizes[i]));
			free(block);
		}
	}
	check_block(aligned_alloc(256, 100), 100);
	check_block(memalign(64, 10), 10);
	check_block(pvalloc(1), page);
	block = valloc(10);
	check_block(block, 10);
	ck_assert_uint_eq((uintptr_t)block % page, 0);
	ck_assert_int_eq(posix_memalign(&block, 24, 8), EINVAL);
	ck_assert_int_eq(posix_memalign(&block, 4, 8), EINVAL);
}

UNIT(edge_cases_are_glibcs)
{
	size_t nothing = (size_t)launder(NULL), huge = nothing - 9;
	char *a = malloc(nothing), *b = malloc(nothing), *large = malloc(MIB);

	ck_assert(a && b && a != b);
	ck_assert_ptr_null(realloc(a, nothing));
	check_block(realloc(NULL, 40), 40);
	check_block(reallocarray(NULL, 5, 7), 35);
	ck_assert_uint_eq(malloc_usable_size(NULL), 0);
	ck_assert(!malloc(huge) && errno == ENOMEM);
	ck_assert(!malloc(huge >> 8) && errno == ENOMEM);
	ck_assert(!calloc(huge / 2, 4) && errno == ENOMEM);
	ck_assert(!memalign(4096, huge) && errno == ENOMEM);
	ck_assert(!realloc(launder(b), huge) && !realloc(launder(large), huge));

	errno = EDOM;
	free(b);
	free(large);
	free(NULL);
	ck_assert_int_eq(errno, EDOM);
}

UNIT(statistics_include_our_blocks)
{
	size_t before = mallinfo2().uordblks;

	for (int i = 0; i < 100; i++)
		launder(malloc(50000));
	ck_assert_uint_ge(mallinfo2().uordblks - before, 5000000);
}

UNIT(cxx_operators_tag_and_throw)
{
	bool (*check)(void) =
		dlsym(dlopen(PROGRAMS "/plugin.so", RTLD_NOW), "plugin_is_tagged_and_throws");

	ck_assert(check && check());
}

static size_t exhaust(size_t size, void **list)
{
	size_t count = 0;

	for (void **block; (block = malloc(size)); count++) {
		*block = *list;
		*list = block;
	}
	ck_assert_int_eq(errno, ENOMEM);
	return count * size;
}

UNIT(running_out_of_memory_loses_nothing)
{
	rlim_t limit = status_kilobytes("VmSize") * 1024 + 48 * MIB;
	static const size_t phases[] = { 3000, 600000, 500, 50000 };
	char *kept = memset(malloc(1000), 7, 1000);

	ck_assert(!setrlimit(RLIMIT_AS, &(struct rlimit){ limit, limit }));
	for (size_t i = 0; i < ARRAY_SIZE(phases); i++) {
		void *list = NULL, *next;
		size_t obtained = exhaust(phases[i], &list);

		REQUIRE(!realloc(launder(kept), 20 * MIB) && errno == ENOMEM &&
			is_filled(kept, 1000, 7));
		for (; list; list = next) {
			next = *(void **)list;
			free(list);
		}
		ck_assert_uint_gt(obtained, 24 * MIB);
	}
}

UNIT(direct_io_works)
{
	int fd = open("/var/tmp", O_TMPFILE | O_RDWR | O_DIRECT, 0600);

	for (size_t size = 4096; size <= MIB; size *= 16) {
		char *out = memset(aligned_alloc(4096, size), 9, size),
		     *in = aligned_alloc(4096, size);

		ck_assert_int_eq(pwrite(fd, out, size, 0), size);
		ck_assert_int_eq(pread(fd, in, size, 0), size);
		ck_assert(is_filled(in, size, 9));
	}
}

UNIT(a_program_may_advise_and_protect_its_blocks)
{
	static const int advice[] = { MADV_DONTNEED, MADV_FREE, MADV_COLD, MADV_PAGEOUT };
	size_t page = sysconf(_SC_PAGESIZE),
	       lengths[] = { page, page + 21, 2 * page, MIB, MIB + 21 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths) * ARRAY_SIZE(advice); i++) {
		size_t size = lengths[i / ARRAY_SIZE(advice)];
		char *block = memset(aligned_alloc(page, size), 1, size);
		char *neighbour = memset(aligned_alloc(page, size), 2, size);

		ck_assert(!madvise(block, size, advice[i % ARRAY_SIZE(advice)]));
		ck_assert(advice[i % ARRAY_SIZE(advice)] != MADV_DONTNEED ||
			  is_filled(block, size, 0));
		ck_assert(!mprotect(block, page, PROT_NONE) &&
			  !mprotect(block, page, PROT_READ | PROT_WRITE));
		check_block(memset(block, 3, size), size);
		ck_assert(is_filled(neighbour, size, 2));
		free(block);
		free(neighbour);
	}
}

UNIT(locked_memory_is_still_cleared)
{
	ck_assert(!mlockall(MCL_FUTURE | MCL_ONFAULT));
	for (size_t i = 0; i < 200; i++) {
		size_t size = 200000 + i % 7 * 90000;
		char *block = launder(malloc(size));

		REQUIRE(block[size / 3] == 0 && block[size - 1] == 0 && is_guarded(block, size));
		block[size / 3] = block[size - 1] = 1;
		free(block);
	}
}
