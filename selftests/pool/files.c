// SPDX-License-Identifier: GPL-2.0-or-later
/* Loading and writing, which must come out the same with and without the module. */
#include <signal.h>
#include <sys/time.h>

#include "ring.h"
#include "test.h"

#define SIZE 16384UL

static void load_randomly(size_t size, size_t count, size_t alignment, bool cached)
{
	const size_t file_size = 3 << 20;
	struct mtectl_pool *pool = new_pool(size, count, 0);
	struct mtectl_io *ios = calloc(count, sizeof(*ios));
	int fds[2] = { pattern_file(file_size), open("data", O_RDONLY) };
	uint64_t seed = size;

	REQUIRE(ios);
	if (!cached)
		drop_from_cache(fds[0]);
	for (size_t i = 0; i < count; i++) {
		ios[i].frame = count - 1 - i;
		ios[i].file = mtectl_pool_file(pool, fds[next_random(&seed) % 2], NULL);
		ios[i].offset = next_random(&seed) % ((file_size - size) / alignment) * alignment;
	}
	REQUIRE(!mtectl_pool_load(pool, ios, count, 0));
	for (size_t i = 0; i < count; i++) {
		REQUIRE(ios[i].result == (ssize_t)size);
		REQUIRE(ios[i].data == mtectl_pool_pointer(pool, ios[i].frame));
		REQUIRE(has_pattern(ios[i].data, ios[i].offset, size));
	}
	REQUIRE_CAUGHT((char *)ios[1].data + size);
	mtectl_pool_free(pool);
}

static void test_batches(void)
{
	load_randomly(512, 200, 512, true);
	load_randomly(4096, 65, 1, true);
	load_randomly(SIZE, 64, 512, false);
	load_randomly(2 << 20, 2, 4096, false);
}

static void test_result_per_frame(void)
{
	int fd = pattern_file(2 * SIZE + 100), ends[2];
	const struct {
		size_t frame;
		int fd;
		uint64_t offset;
		ssize_t result;
	} cases[] = {
		{ 0, fd, 0, SIZE },
		{ 1, fd, 2 * SIZE, -ENODATA },
		{ 2, fd, 9 * SIZE, -ENODATA },
		{ 3, -1, 0, -EBADF },
		{ 4, open("data", O_WRONLY), 0, -EBADF },
		{ 5, open("data", O_PATH), 0, -EBADF },
		{ 6, open(".", O_RDONLY), 0, -EISDIR },
		{ 7, pipe(ends) ?: ends[0], 0, -ESPIPE },
		{ 8, open("/proc/self/mem", O_RDONLY), 0, -EIO },
		{ 9, fd, -SIZE, -EINVAL },
		{ 10, fd, SIZE, SIZE },
		{ 10, fd, 0, -EBUSY },
		{ 99, fd, 0, -ERANGE },
	};
	struct mtectl_pool *pool = new_pool(SIZE, 11, 0);
	struct mtectl_io ios[ARRAY_SIZE(cases)];
	char *old[11];

	for (size_t i = 0; i < ARRAY_SIZE(old); i++)
		old[i] = claim(pool, i);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		ios[i] = (struct mtectl_io){
			cases[i].frame, { cases[i].fd }, cases[i].offset, ios, 1
		};
	REQUIRE(mtectl_pool_load(pool, ios, ARRAY_SIZE(ios), 0) == -ENODATA);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		REQUIRE(ios[i].result == cases[i].result);
		REQUIRE(ios[i].result < 0 ? !ios[i].data :
					    has_pattern(ios[i].data, ios[i].offset, SIZE));
	}
	for (size_t i = 0; i < ARRAY_SIZE(old); i++) {
		REQUIRE(mtectl_pool_pointer(pool, i) == ios[i].data);
		REQUIRE_CAUGHT(old[i]);
	}
	REQUIRE(!mtectl_pool_claim(pool, &ios[1], MTECTL_CLAIM_NO_ZERO));
	REQUIRE(is_all(ios[1].data, 0, SIZE));
}

static void test_end_of_file_and_holes(void)
{
	struct mtectl_pool *pool = new_pool(SIZE, 3, 0);
	int fd = pattern_file(0);
	struct mtectl_io ios[3];

	write_pattern(fd, 4 * SIZE, 100);
	for (size_t i = 0; i < 3; i++) {
		memset(claim(pool, i), 1, SIZE);
		ios[i] = (struct mtectl_io){ i, { fd }, (3 + i) * SIZE, NULL, 0 };
	}
	REQUIRE(!mtectl_pool_load(pool, ios, 3, MTECTL_LOAD_PARTIAL));
	REQUIRE(ios[0].result == SIZE && is_all(ios[0].data, 0, SIZE));
	REQUIRE(ios[1].result == 100 && has_pattern(ios[1].data, 4 * SIZE, 100));
	REQUIRE(is_all((char *)ios[1].data + 100, 0, SIZE - 100));
	REQUIRE(ios[2].result == 0 && is_all(ios[2].data, 0, SIZE));
}

static void copy_page(int flags)
{
	struct mtectl_pool *pool = new_pool(SIZE, 2, 0);
	int buffered = pattern_file(2 * SIZE), fd = open("data", O_RDWR | flags);
	struct mtectl_io ios[] = { { 0, { fd }, SIZE, NULL, 0 }, { 1, { fd }, 0, NULL, 0 } };
	char *old = claim(pool, 0), copy[SIZE];

	REQUIRE(!mtectl_pool_load(pool, ios, 1, 0) && has_pattern(ios[0].data, SIZE, SIZE));
	REQUIRE_CAUGHT(old);
	ios[0].offset = 5 * SIZE;
	REQUIRE(mtectl_pool_write(pool, ios, 2) == -ENOENT);
	REQUIRE(ios[0].result == SIZE && ios[1].result == -ENOENT);
	REQUIRE(pread(buffered, copy, SIZE, 5 * SIZE) == SIZE && has_pattern(copy, SIZE, SIZE));
	ios[0].file.fd = open("data", O_RDONLY);
	REQUIRE(mtectl_pool_write(pool, ios, 1) == -EBADF && mtectl_pool_pointer(pool, 0));
}

static void test_write_back(void)
{
	copy_page(0);
}

static void test_direct(void)
{
	copy_page(O_DIRECT);
}

static void test_io_uring(void)
{
	struct mtectl_pool *pool = new_pool(SIZE, 2, 0);
	int fds[2] = { pattern_file(SIZE), open("data", O_RDWR | O_DIRECT) };
	struct ring ring = ring_open();

	/* Buffered and direct, by the caller and by a kernel worker. */
	for (size_t way = 0; way < 4; way++) {
		struct mtectl_io io = { 1, { fds[0] }, (way + 1) * SIZE, NULL, 0 };
		int fd = fds[way % 2], flags = way / 2 ? IOSQE_ASYNC : 0;
		char *page = claim(pool, 0);

		ring_queue(&ring, IORING_OP_READ, fd, page, SIZE, 0)->flags = flags;
		ring_run(&ring);
		REQUIRE(has_pattern(page, 0, SIZE));
		ring_queue(&ring, IORING_OP_WRITE, fd, page, SIZE, io.offset)->flags = flags;
		ring_run(&ring);
		REQUIRE(!mtectl_pool_load(pool, &io, 1, 0) && has_pattern(io.data, 0, SIZE));
	}
}

static volatile sig_atomic_t alarms;

static void count_alarm(int number)
{
	alarms++;
}

static void test_signals(void)
{
	struct sigaction action = { .sa_handler = count_alarm };
	struct mtectl_pool *pool = new_pool(1 << 20, 1, 0);
	struct mtectl_io io = { 0, { pattern_file(1 << 20) }, 0, NULL, 0 };

	REQUIRE(!sigaction(SIGALRM, &action, NULL));
	REQUIRE(!setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 3000 }, { 0, 3000 } }, NULL));
	while (alarms < 30)
		REQUIRE(!mtectl_pool_load(pool, &io, 1, 0));
	REQUIRE(has_pattern(io.data, 0, 1 << 20));
}

const struct test file_tests[] = {
	{ "batches", test_batches },
	{ "result_per_frame", test_result_per_frame },
	{ "end_of_file_and_holes", test_end_of_file_and_holes },
	{ "write_back", test_write_back },
	{ "direct", test_direct },
	{ "io_uring", test_io_uring },
	{ "signals", test_signals },
	{},
};
