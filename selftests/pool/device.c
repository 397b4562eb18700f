// SPDX-License-Identifier: GPL-2.0-or-later
/* MTECTL_IOC_COPY itself. The library would hide a refusal by falling back on pread(). */
#include <pthread.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>

#include "test.h"
#include "uapi/mtectl.h"

#define SIZE 65536U

static int submit(const void *copies, uint32_t count, uint32_t flags)
{
	struct mtectl_batch batch = { (uintptr_t)copies, count, flags };
	int device = open("/dev/mtectl", O_RDONLY), err;

	REQUIRE(device >= 0);
	err = ioctl(device, MTECTL_IOC_COPY, &batch) ? -errno : 0;
	close(device);
	return err;
}

static int copy(const void *to, int fd, uint64_t offset, uint32_t size)
{
	struct mtectl_copy one = { (uintptr_t)to, offset, size, fd, 1, 0 };

	REQUIRE(!submit(&one, 1, 0));
	return one.result;
}

static char *tagged_memory(size_t size, unsigned int tag)
{
	char *memory = mtectl_tags_map(size);

	REQUIRE(memory);
	return (char *)mtectl_with_tag((uintptr_t)memory, tag);
}

static void copies_and_tags(int fd)
{
	char *to = tagged_memory(2 * SIZE, 9) + 48;

	REQUIRE(copy(to, fd, 512, SIZE) == SIZE && has_pattern(to, 512, SIZE));
	REQUIRE(faults(to - 1) && faults(to + SIZE));
	REQUIRE(is_all(mtectl_untag(to - 48), 0, 48) && is_all(mtectl_untag(to + SIZE), 0, 512));
}

static void test_copies_and_tags(void)
{
	int fd = pattern_file(2 * SIZE), in_memory = memfd_create("data", 0);

	copies_and_tags(fd);
	drop_from_cache(fd);
	copies_and_tags(fd);
	write_pattern(in_memory, 0, 2 * SIZE);
	copies_and_tags(in_memory);
}

static void test_holes(void)
{
	char *to = tagged_memory(SIZE, 1);
	int fd = pattern_file(SIZE), in_memory = memfd_create("data", 0);

	REQUIRE(!ftruncate(fd, 2 * SIZE) && !ftruncate(in_memory, SIZE));
	REQUIRE(copy(to, fd, 0, SIZE) == SIZE);
	REQUIRE(copy(to, fd, SIZE, SIZE) == SIZE && is_all(to, 0, SIZE));
	REQUIRE(copy(to, fd, SIZE + 512, SIZE) == -ENODATA);
	REQUIRE(copy(to, in_memory, 0, SIZE) == -EAGAIN);
}

static void test_bad_requests(void)
{
	char *to = tagged_memory(SIZE, 1);
	int fd = pattern_file(SIZE);
	struct mtectl_copy one = { (uintptr_t)to, 0, 512, fd, 0, 1 };

	REQUIRE(!submit(&one, 1, 0) && one.result == -EINVAL);
	REQUIRE(submit(&one, 1, 1) == -EINVAL && submit(&one, 0, 0) == -EINVAL);
	REQUIRE(submit(&one, MTECTL_COPY_MAX_COUNT + 1, 0) == -EINVAL);
	REQUIRE(submit(NULL, 1, 0) == -EFAULT);
	REQUIRE(copy(to + 8, fd, 0, 512) == -EINVAL);
	REQUIRE(copy(to, fd, 0, 0) == -EINVAL && copy(to, fd, 0, 528) == -EINVAL);
	REQUIRE(copy(to, fd, 0, MTECTL_COPY_MAX_SIZE + 512) == -EINVAL);
	REQUIRE(copy(to, fd, INT64_MAX - 511, 512) == -EINVAL);
	REQUIRE(copy(to, fd, 16, 512) == -EAGAIN);
	REQUIRE(copy(to, open("data", O_RDONLY | O_DIRECT), 0, 4096) == -EAGAIN);
	REQUIRE(copy(to, open("/proc/self/maps", O_RDONLY), 0, 512) == -EAGAIN);
	REQUIRE(copy(to, open("data", O_WRONLY), 0, 512) == -EBADF);
	REQUIRE(copy(to, open("data", O_PATH), 0, 512) == -EBADF);
	REQUIRE(is_all(mtectl_untag(to), 0, SIZE));
}

static void test_only_own_writable_memory(void)
{
	char *to = tagged_memory(2 * SIZE, 3), *second = mtectl_untag(to + SIZE), *file;
	int fd = pattern_file(2 * SIZE);

	REQUIRE(copy(NULL, fd, 0, 512) == -EFAULT);
	REQUIRE(copy((void *)0xffff800080000000, fd, 0, 512) == -EFAULT);
	REQUIRE(copy((void *)-512L, fd, 0, 1024) == -EFAULT);

	second[0] = 0;
	REQUIRE(!mprotect(second, SIZE, PROT_READ));
	REQUIRE(copy(to + SIZE - 16, fd, 0, 512) == -EFAULT && is_all(second, 0, SIZE));
	REQUIRE(!mprotect(second, SIZE, PROT_NONE) && copy(to + SIZE, fd, 0, 512) == -EFAULT);
	REQUIRE(!munmap(second, SIZE) && copy(to, fd, 0, 2 * SIZE) == -EFAULT);

	file = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, fd, 0);
	REQUIRE(has_pattern(file, 0, SIZE) && copy(file, fd, SIZE, SIZE) == -EFAULT);
	file = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	REQUIRE(has_pattern(file, 0, SIZE) && copy(file, fd, SIZE, SIZE) == SIZE);
	REQUIRE(has_pattern(file, SIZE, SIZE));
	REQUIRE(copy(to, fd, 0, SIZE) == SIZE && has_pattern(to, 0, SIZE));
}

static void test_unwritable_frame(void)
{
	struct mtectl_pool *pool = new_pool(SIZE, 2, 0);
	int fd = pattern_file(SIZE);
	struct mtectl_io ios[] = { { 0, { fd }, 0, NULL, 0 }, { 1, { fd }, 0, NULL, 0 } };

	REQUIRE(!mprotect(mtectl_untag(claim(pool, 0)), SIZE, PROT_READ));
	REQUIRE(mtectl_pool_load(pool, ios, 2, 0) == -EFAULT && !mtectl_pool_pointer(pool, 0));
	REQUIRE(has_pattern(ios[1].data, 0, SIZE));
}

static void *deny_second_read(void *group)
{
	for (int i = 0; i < 2; i++) {
		struct fanotify_response response = { .response = i ? FAN_DENY : FAN_ALLOW };
		struct fanotify_event_metadata event;

		REQUIRE(read(*(int *)group, &event, sizeof(event)) == sizeof(event));
		response.fd = event.fd;
		REQUIRE(write(*(int *)group, &response, sizeof(response)) == sizeof(response));
	}
	return NULL;
}

static void test_permission_hooks(void)
{
	int group = fanotify_init(FAN_CLASS_CONTENT, O_RDONLY), watch = inotify_init1(IN_NONBLOCK);
	char *to = tagged_memory(SIZE, 1);
	int fd = pattern_file(SIZE);
	struct mtectl_copy copies[] = { { (uintptr_t)to, 0, 512 },
					{ (uintptr_t)to + 512, 0, 512 } };
	struct inotify_event event;
	pthread_t thread;

	REQUIRE(inotify_add_watch(watch, "data", IN_ACCESS) >= 0);
	REQUIRE(copy(to, open("data", O_RDONLY), 0, 512) == 512);
	REQUIRE(read(watch, &event, sizeof(event)) == sizeof(event));

	REQUIRE(!fanotify_mark(group, FAN_MARK_ADD, FAN_ACCESS_PERM, fd, NULL));
	REQUIRE(!pthread_create(&thread, NULL, deny_second_read, &group));
	copies[0].fd = open("data", O_RDONLY);
	copies[1].fd = copies[0].fd;
	REQUIRE(!submit(copies, 2, 0) && copies[0].result == 512 && copies[1].result == -EPERM);
	REQUIRE(is_all(mtectl_untag(to + 512), 0, 512));
}

static void *truncate_file(void *fd)
{
	REQUIRE(!ftruncate(*(int *)fd, (1 << 20) - 1000));
	return NULL;
}

static void test_truncated_meanwhile(void)
{
	char *to = tagged_memory(1 << 20, 1);

	for (int round = 0; round < 8; round++) {
		int fd = pattern_file(1 << 20), result;
		pthread_t thread;

		REQUIRE(!pthread_create(&thread, NULL, truncate_file, &fd));
		while ((result = copy(to, fd, 0, 1 << 20)) > 0)
			REQUIRE(has_pattern(to + (1 << 20) - 1000, (1 << 20) - 1000, 1000));
		REQUIRE(result == -ENODATA && !pthread_join(thread, NULL) && !close(fd));
	}
}

const struct test device_tests[] = {
	{ "copies_and_tags", test_copies_and_tags },
	{ "holes", test_holes },
	{ "bad_requests", test_bad_requests },
	{ "only_own_writable_memory", test_only_own_writable_memory },
	{ "unwritable_frame", test_unwritable_frame },
	{ "truncated_meanwhile", test_truncated_meanwhile },
	{},
};

const struct test fanotify_tests[] = {
	{ "permission_hooks", test_permission_hooks },
	{},
};
