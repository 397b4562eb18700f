// SPDX-License-Identifier: GPL-2.0-or-later
/* Many blocks, many threads, and what they leave behind. */
#include <pthread.h>
#include <sys/prctl.h>

#include "heap_checks.h"

#define LARGE_BLOCKS 100000

static size_t count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	size_t count = 0;

	REQUIRE(maps);
	for (int byte; (byte = getc(maps)) != EOF;)
		count += byte == '\n';
	fclose(maps);
	return count;
}

UNIT(many_large_blocks_need_few_mappings)
{
	/* Each has two resident pages, and the guest has 4 GB. */
	size_t count = LARGE_BLOCKS * 4096UL / sysconf(_SC_PAGESIZE), before = count_mappings();
	static char *blocks[LARGE_BLOCKS];

	for (size_t i = 0; i < count; i++) {
		blocks[i] = malloc(SMALL_MAX + 1);
		REQUIRE(blocks[i] && is_guarded(blocks[i], SMALL_MAX + 1));
	}
	for (size_t i = 0; i < count / 10; i += 2)
		free(blocks[i]);
	ck_assert_uint_lt(count_mappings(), before + 200);
}

UNIT(freed_memory_goes_back)
{
	static const size_t sizes[] = { 256, 3000, 100000, 2 * MIB };
	static char *blocks[64 * MIB / 256];

	/* Huge pages would blur the figures. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	memset(blocks, 1, sizeof(blocks));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		long before = status_kilobytes("VmRSS");
		size_t count = 64 * MIB / sizes[i];

		for (size_t j = 0; j < count; j++)
			blocks[j] = memset(malloc(sizes[i]), 1, sizes[i]);
		ck_assert_int_gt(status_kilobytes("VmRSS") - before, 56 << 10);
		for (size_t j = 0; j < count; j++)
			free(blocks[j]);
		ck_assert_int_lt(status_kilobytes("VmRSS") - before, 10 << 10);
	}
}

static pthread_key_t key;

static void *use_every_class(void *unused)
{
	for (size_t size = 16; size < 4096; size += size / 4)
		free(launder(malloc(size)));
	pthread_setspecific(key, malloc(100));
	return malloc(100);
}

static void churn_threads(size_t count)
{
	for (size_t i = 0; i < count; i++) {
		pthread_attr_t attributes;
		pthread_t thread;
		void *result;

		/* Stacks of many sizes put the threads at many addresses. */
		pthread_attr_init(&attributes);
		pthread_attr_setstacksize(&attributes, (200 + i * 37 % 1000 * 8) << 10);
		REQUIRE(!pthread_create(&thread, &attributes, use_every_class, NULL));
		REQUIRE(!pthread_join(thread, &result));
		check_block(result, 100);
		free(result);
	}
}

UNIT(threads_that_come_and_go_leave_nothing)
{
	size_t before;

	pthread_key_create(&key, free);
	churn_threads(20);
	before = mallinfo2().uordblks;
	churn_threads(300);
	ck_assert_uint_lt(mallinfo2().uordblks, before + 100000);
}
