// SPDX-License-Identifier: GPL-2.0-or-later
/* pool-tests FEATURES GROUP...: runs each test in a child, in the working directory. */
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>

#include "test.h"

unsigned int expected;
static __thread sigjmp_buf *recovery;

static void on_fault(int number)
{
	if (recovery)
		siglongjmp(*recovery, 1);
	signal(number, SIG_DFL);
}

bool faults(const void *pointer)
{
	sigjmp_buf here;

	if (sigsetjmp(here, 1)) {
		recovery = NULL;
		return true;
	}
	recovery = &here;
	touch(pointer);
	launder(NULL);
	recovery = NULL;
	return false;
}

struct mtectl_pool *new_pool(size_t frame_size, size_t frame_count, uint64_t flags)
{
	struct mtectl_pool_options options = { sizeof(options), "test", frame_size, frame_count,
					       flags };
	unsigned int compared = MTECTL_HAS_TAGS | MTECTL_HAS_ONE_PASS;
	struct mtectl_pool *pool;

	REQUIRE(!mtectl_pool_new(&options, &pool));
	REQUIRE((mtectl_pool_features(pool) & compared) == (expected & compared));
	return pool;
}

char *claim(struct mtectl_pool *pool, size_t frame)
{
	struct mtectl_io io = { .frame = frame };

	REQUIRE(!mtectl_pool_claim(pool, &io, 0));
	REQUIRE(io.data && io.data == mtectl_pool_pointer(pool, frame));
	return io.data;
}

size_t resident_size(const void *start, size_t size)
{
	size_t page = getpagesize(), resident = 0;
	unsigned char *pages = malloc(size / page);

	REQUIRE(pages && !mincore(mtectl_untag(start), size, pages));
	for (size_t i = 0; i < size / page; i++)
		resident += pages[i] & 1 ? page : 0;
	free(pages);
	return resident;
}

void require_success_of(pid_t child)
{
	int status;

	REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
	REQUIRE(status == 0);
}

static uint64_t pattern_word(size_t offset)
{
	return (offset / 8 + 1) * 0x9e3779b97f4a7c15ULL | 0x0101010101010101ULL;
}

static char *make_pattern(size_t offset, size_t size)
{
	uint64_t *words = malloc(size + 16);

	REQUIRE(words);
	for (size_t i = 0; i < size / 8 + 2; i++)
		words[i] = pattern_word(offset + i * 8);
	return memmove(words, (char *)words + offset % 8, size);
}

void write_pattern(int fd, size_t offset, size_t size)
{
	char *pattern = make_pattern(offset, size);

	REQUIRE(pwrite(fd, pattern, size, offset) == (ssize_t)size);
	free(pattern);
}

bool has_pattern(const void *data, size_t offset, size_t size)
{
	char *pattern = make_pattern(offset, size);
	bool same = !memcmp(data, pattern, size);

	free(pattern);
	return same;
}

int pattern_file(size_t size)
{
	int fd;

	unlink("data");
	fd = open("data", O_RDWR | O_CREAT, 0600);
	REQUIRE(fd >= 0);
	write_pattern(fd, 0, size);
	return fd;
}

void drop_from_cache(int fd)
{
	REQUIRE(!fdatasync(fd) && !posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
}

bool is_all(const void *data, int byte, size_t size)
{
	const char *bytes = data;

	return !size || (bytes[0] == (char)byte && !memcmp(bytes, bytes + 1, size - 1));
}

static bool run_group(const char *group, const struct test *tests)
{
	bool passed = true;

	for (const struct test *test = tests; test->name; test++) {
		pid_t child = fork();
		int status;

		if (!child) {
			signal(SIGSEGV, on_fault);
			test->run();
			_exit(0);
		}
		REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
		printf("%s %s:%s\n", status ? "not ok" : "ok", group, test->name);
		fflush(stdout);
		passed &= !status;
	}
	return passed;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		const struct test *tests;
	} groups[] = {
		{ "frames", frame_tests },	{ "files", file_tests },
		{ "views", view_tests },	{ "helpers", helper_tests },
		{ "cache", cache_tests },	{ "device", device_tests },
		{ "fanotify", fanotify_tests }, { "huge", huge_tests },
	};
	bool passed = true;

	REQUIRE(argc > 2);
	expected = (strstr(argv[1], "tags") ? MTECTL_HAS_TAGS : 0) |
		   (strstr(argv[1], "one-pass") ? MTECTL_HAS_ONE_PASS : 0) |
		   (strstr(argv[1], "hugetlb") ? MTECTL_HAS_HUGETLB : 0) |
		   (strstr(argv[1], "lazy") ? MTECTL_HAS_LAZY_COPY : 0);
	for (int i = 2; i < argc; i++) {
		size_t group = 0;

		while (strcmp(groups[group].name, argv[i]) != 0)
			REQUIRE(++group < ARRAY_SIZE(groups));
		passed &= run_group(argv[i], groups[group].tests);
	}
	return !passed;
}
