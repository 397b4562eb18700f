// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests of tagged views of files. */
#include <mtectl/view.h>

#include "test.h"

static void check_view(size_t size, int open_flags, unsigned int flags)
{
	int writer = pattern_file(size), fd = open("data", O_RDONLY | open_flags);
	bool lazy = expected & MTECTL_HAS_LAZY_COPY && size && !flags;
	struct mtectl_view view;
	char *data, byte;

	REQUIRE(!mtectl_view_open(fd, flags, &view) && !close(fd));
	data = view.data;
	REQUIRE(view.size == size && has_pattern(data, 0, size));
	REQUIRE(!!(view.features & MTECTL_HAS_LAZY_COPY) == lazy);
	REQUIRE((view.features & MTECTL_HAS_TAGS) == TAGGED);
	REQUIRE(faults(data - 1));
	if (size % getpagesize())
		REQUIRE_CAUGHT(data + mtectl_round_to_granule(size));
	else if (size)
		REQUIRE(faults(data + size));
	if (size) {
		data[0] = 0;
		REQUIRE(pread(writer, &byte, 1, 0) == 1 && byte);
	}
	mtectl_view_close(&view);
	mtectl_view_close(&view);
	REQUIRE(faults(data));
}

static void test_sizes(void)
{
	static const size_t sizes[] = { 0, 1, 1000, 65536, 65536 + 17, (2 << 20) + 70000 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		check_view(sizes[i], 0, 0);
		check_view(sizes[i], 0, MTECTL_VIEW_COPY);
	}
	check_view(100001, O_DIRECT, MTECTL_VIEW_COPY);
}

/* A lazy view shows a write to a page that it has not touched. */
static void test_when_pages_are_read(void)
{
	int fd = pattern_file(1 << 20);
	struct mtectl_view view, copy;

	REQUIRE(!mtectl_view_open(fd, 0, &view) && !mtectl_view_open(fd, MTECTL_VIEW_COPY, &copy));
	REQUIRE(pwrite(fd, "", 1, 500000) == 1);
	REQUIRE(!((char *)view.data)[500000] == !!(expected & MTECTL_HAS_LAZY_COPY));
	REQUIRE(!ftruncate(fd, 0) && has_pattern(copy.data, 0, 1 << 20));
}

static void test_closed_view_stays_dead(void)
{
	int fd = pattern_file(5000);
	struct mtectl_view view;
	char *stale;

	REQUIRE(!mtectl_view_open(fd, 0, &view));
	stale = view.data;
	for (int i = 0; i < 64; i++) {
		mtectl_view_close(&view);
		REQUIRE(!mtectl_view_open(fd, 0, &view) && faults(stale));
	}
	/* This one ends the first's quarantine. */
	mtectl_view_close(&view);
	REQUIRE(msync(mtectl_untag(stale), 1, MS_ASYNC) && errno == ENOMEM);
}

static void test_refusals(void)
{
	int fd = pattern_file(10);
	struct mtectl_view view;

	REQUIRE(mtectl_view_open(fd, 2, &view) == -EINVAL);
	REQUIRE(mtectl_view_open(-1, 0, &view) == -EBADF);
	REQUIRE(mtectl_view_open(open("data", O_WRONLY), 0, &view) == -EBADF);
	REQUIRE(mtectl_view_open(open(".", O_RDONLY), 0, &view) == -EISDIR);
	REQUIRE(mtectl_view_open(open("/dev/zero", O_RDONLY), 0, &view) == -ENODEV);
	mtectl_view_close(NULL);
}

const struct test view_tests[] = {
	{ "sizes", test_sizes },
	{ "when_pages_are_read", test_when_pages_are_read },
	{ "closed_view_stays_dead", test_closed_view_stays_dead },
	{ "refusals", test_refusals },
	{},
};
