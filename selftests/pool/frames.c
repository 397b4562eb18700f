// SPDX-License-Identifier: GPL-2.0-or-later
/* What a pool promises about pointers and memory. */
#include <pthread.h>

#include "test.h"

#define REUSES 6

static const size_t sizes[] = { 512, 1536, 4096, 16384, 24576, 2 << 20 };

static int try_options(struct mtectl_pool_options options)
{
	struct mtectl_pool *pool = NULL;
	int err = mtectl_pool_new(&options, &pool);

	REQUIRE(!err == !!pool);
	mtectl_pool_free(pool);
	return err;
}

static void test_bad_options(void)
{
	typedef struct mtectl_pool_options options;
	const size_t size = sizeof(options);
	struct {
		options known;
		uint64_t unknown;
	} longer = { { sizeof(longer), "a", 512, 1, 0 }, 1 };
	struct mtectl_pool *pool;

	REQUIRE(try_options((options){ size, "a", 512, 1, 0 }) == 0);
	REQUIRE(try_options((options){ 8, "a", 512, 1, 0 }) == -EINVAL);
	REQUIRE(try_options((options){ size, NULL, 512, 1, 0 }) == -EINVAL);
	REQUIRE(try_options((options){ size, "a", 0, 1, 0 }) == -EINVAL);
	REQUIRE(try_options((options){ size, "a", 1000, 1, 0 }) == -EINVAL);
	REQUIRE(try_options((options){ size, "a", 4 << 20, 1, 0 }) == -EINVAL);
	REQUIRE(try_options((options){ size, "a", 512, 0, 0 }) == -EINVAL);
	REQUIRE(try_options((options){ size, "a", 512, 1, 1ULL << 40 }) == -EINVAL);
	REQUIRE(try_options((options){ size, "a", 512, SIZE_MAX / 256, 0 }) == -ENOMEM);
	REQUIRE(try_options((options){ size, "a", 4096, 1ULL << 43, 0 }) == -ENOMEM);
	REQUIRE(try_options((options){ size, "a", 512, 1, MTECTL_POOL_REQUIRE_TAGS }) ==
		(TAGGED ? 0 : -EOPNOTSUPP));
	REQUIRE(mtectl_pool_new(&longer.known, &pool) == -E2BIG);
	longer.unknown = 0;
	REQUIRE(!mtectl_pool_new(&longer.known, &pool));
}

static void test_bad_frames(void)
{
	struct mtectl_pool *pool = new_pool(512, 4, 0);
	struct mtectl_io io = { .frame = 4 };
	char *page = claim(pool, 3);
	void *sealed;

	REQUIRE(mtectl_pool_claim(pool, &io, 0) == -ERANGE && !io.data);
	io.frame = 3;
	REQUIRE(mtectl_pool_claim(pool, &io, 2) == -EINVAL);
	REQUIRE(mtectl_pool_load(pool, &io, 1, 2) == -EINVAL && io.result == -EINVAL);
	REQUIRE(mtectl_pool_evict(pool, 4) == -ERANGE && mtectl_pool_evict(pool, 0) == -ENOENT);
	REQUIRE(mtectl_pool_seal(pool, 0, &sealed) == -ENOENT);
	REQUIRE(mtectl_pool_release(pool, 3, 2) == -ERANGE);
	REQUIRE(mtectl_pool_release(pool, 1, SIZE_MAX) == -ERANGE);
	REQUIRE(!mtectl_pool_pointer(pool, 0) && !mtectl_pool_pointer(pool, 4));
	REQUIRE(mtectl_pool_pointer(pool, 3) == page && !faults(page));
	REQUIRE(mtectl_pool_frame_of(pool, page + 511) == 3);
	REQUIRE(mtectl_pool_frame_of(pool, page + 512) == -ERANGE);
	REQUIRE(mtectl_pool_frame_of(pool, &io) == -ERANGE);
}

static void test_every_size(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct mtectl_pool *pool = new_pool(sizes[i], 3, 0);
		char *first = claim(pool, 0), *middle = claim(pool, 1), *last = claim(pool, 2);

		memset(middle, 1, sizes[i]);
		REQUIRE(is_all(first, 0, sizes[i]) && is_all(last, 0, sizes[i]));
		REQUIRE_CAUGHT(middle - 1);
		REQUIRE_CAUGHT(middle + sizes[i]);
		REQUIRE(faults(first - 1));
		REQUIRE(faults(last + sizes[i]) || !TAGGED);
		REQUIRE(is_all(claim(pool, 1), 0, sizes[i]));
		REQUIRE_CAUGHT(middle);
		REQUIRE_CAUGHT(middle + sizes[i] - 1);
		mtectl_pool_free(pool);
	}
}

struct model {
	char *live;
	char *past[REUSES + 1]; /* the newest first, the live one included */
};

static void change(struct mtectl_pool *pool, size_t frame, struct model *models, int fd,
		   uint64_t choice)
{
	struct mtectl_io io = { frame, { choice == 0 ? -1 : fd }, 0, NULL, 0 };
	struct model *model = &models[frame];

	if (choice <= 2) {
		REQUIRE(mtectl_pool_load(pool, &io, 1, 0) == (choice == 0 ? -EBADF : 0));
	} else if (choice <= 4) {
		REQUIRE(!mtectl_pool_claim(pool, &io, choice == 3 ? MTECTL_CLAIM_NO_ZERO : 0));
	} else if (choice == 5) {
		REQUIRE(mtectl_pool_seal(pool, frame, &io.data) == (model->live ? 0 : -ENOENT));
	} else if (choice == 6) {
		REQUIRE(mtectl_pool_evict(pool, frame) == (model->live ? 0 : -ENOENT));
	} else {
		REQUIRE(!mtectl_pool_release(pool, frame, 2));
		model[1].live = NULL;
	}
	model->live = io.data;
	if (io.data) {
		memmove(model->past + 1, model->past, REUSES * sizeof(model->past[0]));
		model->past[0] = io.data;
	}
}

static void check(const struct mtectl_pool *pool, size_t frame, const struct model *model,
		  size_t size, size_t at)
{
	REQUIRE(mtectl_pool_pointer(pool, frame) == model->live);
	/* An empty frame has already taken the tag of its next use. */
	for (size_t i = !!model->live; i < REUSES + !!model->live && model->past[i]; i++)
		REQUIRE_CAUGHT(model->past[i] + at);
	if (!model->live)
		return;
	REQUIRE(!faults(model->live + at));
	REQUIRE_CAUGHT(model->live + size);
	if (frame)
		REQUIRE_CAUGHT(model->live - 1);
}

static void run_model(size_t size, uint64_t flags)
{
	struct model models[5] = {};
	struct mtectl_pool *pool = new_pool(size, ARRAY_SIZE(models) + 1, flags);
	int fd = pattern_file(size);
	uint64_t seed = size;

	for (int step = 0; step < 100; step++) {
		size_t frame = next_random(&seed) % (ARRAY_SIZE(models) - 1);

		change(pool, frame, models, fd, next_random(&seed) % 8);
		check(pool, frame, &models[frame], size, next_random(&seed) % size);
		check(pool, frame + 1, &models[frame + 1], size, next_random(&seed) % size);
	}
}

static void test_random_changes(void)
{
	run_model(1536, 0);
	run_model(24576, 0);
	run_model(16384, MTECTL_POOL_SHARED);
}

static void test_seal_keeps_contents(void)
{
	struct mtectl_pool *pool = new_pool(4096, 2, 0);
	char *old = memset(claim(pool, 0), 7, 4096);
	void *sealed;

	REQUIRE(!mtectl_pool_seal(pool, 0, &sealed) && is_all(sealed, 7, 4096));
	REQUIRE_CAUGHT(old);
	REQUIRE_CAUGHT(old + 4095);
}

static void test_terabytes_are_lazy(void)
{
	const size_t size = 16384, count = (4ULL << 40) / size, window = 1 << 30;
	struct mtectl_pool *pool = new_pool(size, count, 0);
	char *first = claim(pool, 0), *last = claim(pool, count - 1);

	REQUIRE(mtectl_untag(last) == (char *)mtectl_untag(first) + (count - 1) * size);
	REQUIRE(faults(last + size));
	/* One transparent huge page at most. */
	REQUIRE(resident_size(first, window) <= 32 << 20);
}

static void release_all(uint64_t flags, size_t size, size_t count)
{
	struct mtectl_pool *pool = new_pool(size, count, flags);
	char *first = claim(pool, 0), *last = NULL;

	for (size_t frame = 1; frame < count; frame++)
		last = claim(pool, frame);
	REQUIRE((mtectl_pool_features(pool) & MTECTL_HAS_HUGETLB) ==
		(expected & MTECTL_HAS_HUGETLB));
	REQUIRE(resident_size(first, size * count) == size * count);
	REQUIRE_CAUGHT(first + size);
	REQUIRE(!mtectl_pool_release(pool, 0, count));
	REQUIRE(resident_size(first, size * count) == 0);
	for (int reuse = 0; reuse < REUSES; reuse++) {
		REQUIRE_CAUGHT(first);
		REQUIRE_CAUGHT(last);
		claim(pool, 0);
		claim(pool, count - 1);
	}
	mtectl_pool_free(pool);
}

static void test_release(void)
{
	release_all(0, 512, 256);
	release_all(MTECTL_POOL_SHARED, 8192, 16);
}

static void test_release_of_locked_memory(void)
{
	struct mtectl_pool *pool = new_pool(65536, 1, 0);
	char *page = claim(pool, 0);

	REQUIRE(!mlock(mtectl_untag(page), 65536));
	REQUIRE(mtectl_pool_release(pool, 0, 1) == -EINVAL && !mtectl_pool_pointer(pool, 0));
	REQUIRE_CAUGHT(page);
}

static void test_shared_between_processes(void)
{
	struct mtectl_pool *pool = new_pool(8192, 4, MTECTL_POOL_SHARED);
	struct mtectl_io io = { 1, { pattern_file(16384) }, 8192, NULL, 0 };
	char *old = claim(pool, 1);
	pid_t child = fork();

	if (!child) {
		REQUIRE(!faults(old) && !mtectl_pool_load(pool, &io, 1, 0));
		mtectl_pool_free(pool);
		_exit(0);
	}
	require_success_of(child);
	REQUIRE(has_pattern(mtectl_pool_pointer(pool, 1), 8192, 8192));
	REQUIRE_CAUGHT(old);
}

static void test_private_after_fork(void)
{
	struct mtectl_pool *pool = new_pool(8192, 4, 0);
	struct mtectl_io io = { 1, { pattern_file(8192) }, 0, NULL, 0 };
	char *page = claim(pool, 1);
	pid_t child = fork();

	if (!child)
		_exit(mtectl_pool_load(pool, &io, 1, 0) || !has_pattern(io.data, 0, 8192));
	require_success_of(child);
	REQUIRE(mtectl_pool_pointer(pool, 1) == page && is_all(page, 0, 8192));
}

#define THREADS 4

static struct mtectl_pool *contended;
static int contended_file;

/* Each thread has a frame of its own, between the others', and all fight over the last. */
static void *contend(void *argument)
{
	size_t own = (size_t)argument;

	for (size_t round = 0; round < 300; round++) {
		struct mtectl_io ios[] = {
			{ own, { contended_file }, round % 16 * 512, NULL, 0 },
			{ THREADS, { contended_file }, own * 512, NULL, 0 },
		};
		int err = mtectl_pool_load(contended, ios, 2, 0);

		REQUIRE(!err || (err == -EBUSY && !ios[1].data));
		REQUIRE(has_pattern(ios[0].data, ios[0].offset, 512));
		err = mtectl_pool_release(contended, THREADS, 1);
		REQUIRE(!err || err == -EBUSY);
	}
	return NULL;
}

static void test_threads(void)
{
	pthread_t threads[THREADS];

	contended = new_pool(512, THREADS + 1, 0);
	contended_file = pattern_file(8192);
	for (size_t i = 0; i < THREADS; i++)
		REQUIRE(!pthread_create(&threads[i], NULL, contend, (void *)i));
	for (size_t i = 0; i < THREADS; i++)
		REQUIRE(!pthread_join(threads[i], NULL));
	REQUIRE(is_all(claim(contended, THREADS), 0, 512));
}

static void *idle(void *unused)
{
	pause();
	return NULL;
}

/* Tags must not be used unless every thread can pass them to the kernel. */
static void test_created_after_threads(void)
{
	bool reaches_threads = expected & (MTECTL_HAS_ONE_PASS | MTECTL_HAS_LAZY_COPY);
	pthread_t thread;

	REQUIRE(!pthread_create(&thread, NULL, idle, NULL));
	if (TAGGED && !reaches_threads) {
		REQUIRE(mtectl_tags_enable() == -EBUSY);
		expected = 0;
	}
	REQUIRE(!!tag_of(claim(new_pool(512, 1, 0), 0)) == !!TAGGED);
}

const struct test frame_tests[] = {
	{ "bad_options", test_bad_options },
	{ "bad_frames", test_bad_frames },
	{ "every_size", test_every_size },
	{ "random_changes", test_random_changes },
	{ "seal_keeps_contents", test_seal_keeps_contents },
	{ "terabytes_are_lazy", test_terabytes_are_lazy },
	{ "release", test_release },
	{ "release_of_locked_memory", test_release_of_locked_memory },
	{ "shared_between_processes", test_shared_between_processes },
	{ "private_after_fork", test_private_after_fork },
	{ "threads", test_threads },
	{ "created_after_threads", test_created_after_threads },
	{},
};

/* 32 MiB is a whole number of huge pages with 4K and 16K pages. */
static void test_huge_pages(void)
{
	release_all(MTECTL_POOL_HUGE, 2 << 20, 16);
	release_all(MTECTL_POOL_HUGE | MTECTL_POOL_SHARED, 2 << 20, 16);
}

const struct test huge_tests[] = {
	{ "huge_pages", test_huge_pages },
	{},
};
