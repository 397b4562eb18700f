// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * unusual NAME: does something correct that tags get in the way of, and says "done". A name
 * with "then" in it goes on to a real bug, or fails a system call with one.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "../pool/ring.h"
#include "program.h"

#define THREADS 4
#define LARGE (1 << 20)

static size_t page;
static char *volatile shared_block;
static pthread_barrier_t barrier;

static char *stripped(const void *pointer)
{
	return launder((char *)mtectl_address_of((uintptr_t)pointer));
}

static char *filled(size_t size)
{
	void *block;

	REQUIRE(!posix_memalign(&block, page, size) && tag_of(block));
	return launder(memset(block, 1, size));
}

static char *discarded(size_t size)
{
	char *block = filled(size);

	REQUIRE(!syscall(SYS_madvise, block, size, MADV_DONTNEED));
	return block;
}

static int file_of_ones(size_t size)
{
	int fd = memfd_create("ones", 0);

	REQUIRE(pwrite(fd, filled(size), size, 0) == (ssize_t)size);
	return fd;
}

static void in_threads(void *(*function)(void *))
{
	pthread_t threads[THREADS];

	pthread_barrier_init(&barrier, NULL, THREADS);
	for (size_t i = 0; i < THREADS; i++)
		REQUIRE(!pthread_create(&threads[i], NULL, function, NULL));
	for (size_t i = 0; i < THREADS; i++)
		REQUIRE(!pthread_join(threads[i], NULL));
}

static void *read_stripped(void *unused)
{
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < 100000; i++)
		REQUIRE(*stripped(shared_block) == 1);
	return NULL;
}

static void strip(void)
{
	shared_block = filled(96);
	in_threads(read_stripped);
	say("ready");
	await_line();
	*stripped(shared_block) = 2;
}

static void strip_in_system_call(void)
{
	char *block = launder(calloc(1, 96));

	REQUIRE(read(file_of_ones(96), stripped(block), 96) == 96 && block[95] == 1);
}

static void discard(void)
{
	char *block = discarded(2 * page);
	int status;

	if (!fork())
		_exit(block[5]);
	REQUIRE(wait(&status) > 0 && !status);
	block[page] = 7;
	/* An asynchronous fault is seen at the next entry into the kernel. */
	getppid();
	REQUIRE(!block[5] && block[page] == 7);
	free(block);
}

static void discard_and_read(void)
{
	REQUIRE(!discarded(page)[5]);
	getppid();
}

/* The page with the canary goes too, and free() is the first to touch it. */
static void discard_last_page(void)
{
	free(discarded(2 * page - 5));
}

static void discard_read_only(void)
{
	char *block = discarded(page);

	REQUIRE(!mprotect(block, page, PROT_READ) && !block[5]);
}

static void discard_for_kernel(void)
{
	size_t size = 2 * page;
	int fd = file_of_ones(size);
	char *block = discarded(size);

	REQUIRE(read(fd, block, size) == (ssize_t)size && block[size - 1] == 1);
	REQUIRE(pwrite(fd, discarded(size), size, 0) == (ssize_t)size);
	REQUIRE(pread(fd, block, size, 0) == (ssize_t)size && !block[size - 1]);
	REQUIRE(syscall(SYS_futex, discarded(size), FUTEX_WAIT_PRIVATE, 1, NULL) &&
		errno == EAGAIN);
}

static void discard_by_ring(void)
{
	struct ring ring = ring_open();
	char *block = filled(page);
	struct io_uring_sqe *entry = ring_queue(&ring, IORING_OP_MADVISE, 0, block, page, 0);

	entry->fadvise_advice = MADV_DONTNEED;
	entry->user_data = 0;
	ring_run(&ring);
	/* This makes a worker the first to touch the page. */
	ring_queue(&ring, IORING_OP_READ, file_of_ones(page), block, page / 2, 0)->flags =
		IOSQE_ASYNC;
	ring_run(&ring);
	REQUIRE(block[0] == 1 && !block[page - 1]);
}

static void *read_while_discarded(void *unused)
{
	for (int i = 0; i < 100; i++) {
		if (pthread_barrier_wait(&barrier))
			REQUIRE(!syscall(SYS_madvise, shared_block, page, MADV_DONTNEED));
		pthread_barrier_wait(&barrier);
		REQUIRE(!*launder(shared_block));
	}
	return NULL;
}

static void discard_among_threads(void)
{
	shared_block = filled(page);
	in_threads(read_while_discarded);
}

static void move_pages(void)
{
	char *block = filled(page);
	char *moved = mremap(block, page, page, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL);

	REQUIRE(moved != MAP_FAILED && moved[1] == 1 && !block[1]);
	free(block);
}

static void discard_then_overflow(void)
{
	touch(discarded(2 * page - 32) + 2 * page - 32);
}

static void discard_then_write_canary(void)
{
	char *block = discarded(2 * page - 5);

	block[2 * page - 5] = 1;
	free(block);
}

static void free_then_discard(void)
{
	char *block = filled(page);

	free(block);
	REQUIRE(!syscall(SYS_madvise, launder(block), page, MADV_DONTNEED));
	touch(block);
}

static void reuse_then_discard(void)
{
	char *stale = filled(page);

	free(stale);
	REQUIRE(stripped(discarded(page)) == stripped(stale));
	touch(stale);
}

static void free_large_then_read(void)
{
	char *block = launder(malloc(LARGE));

	free(block);
	REQUIRE(read(file_of_ones(100), launder(block) + LARGE / 2, 100) < 0 && errno == EFAULT);
}

static void on_signal(void (*handler)(int, siginfo_t *, void *), int flags)
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags };

	REQUIRE(!sigaction(SIGSEGV, &action, NULL));
}

static void unprotect(int signal, siginfo_t *info, void *context)
{
	REQUIRE(info->si_addr == shared_block + 100);
	REQUIRE(!mprotect(shared_block, page, PROT_READ | PROT_WRITE));
}

static void write_barrier(void)
{
	char *mapped = mmap(NULL, page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	on_signal(unprotect, 0);
	shared_block = filled(page);
	REQUIRE(!mprotect(shared_block, page, PROT_READ));
	*(volatile char *)(shared_block + 100) = 2;

	/* A tag that the program adds itself is hidden, as it always was. */
	shared_block = mapped;
	touch((char *)mtectl_with_tag((uintptr_t)mapped, 5) + 100);
}

static void look_at_memory(int signal, siginfo_t *info, void *context)
{
	REQUIRE(!tag_of(info->si_addr));
	touch(stripped(shared_block));
	getppid();
	say("handled");
	if (info->si_code == SEGV_MTEAERR)
		raise(signal);
}

/* The handler returns, and leaves it to the same access to kill. */
static void crash_then_strip(void)
{
	on_signal(look_at_memory, (int)SA_RESETHAND);
	shared_block = filled(96);
	free(shared_block);
	touch(shared_block);
	getppid();
}

static bool are_checks_suspended(void)
{
	uint64_t tco;

	__asm__ volatile(MTECTL_ASM("mrs %0, tco") : "=r"(tco));
	return tco;
}

/* The pause after the first fault ends while the program has its checks suspended. */
static void suspend_then_overflow(void)
{
	char *block = filled(96);
	uint64_t saved;

	touch(block - 1);
	saved = mtectl_checks_suspend();
	while (saved && are_checks_suspended())
		continue;
	mtectl_checks_restore(saved);
	touch(block + 96);
}

#define CASE(function) { #function, function }

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	CASE(strip),
	CASE(strip_in_system_call),
	CASE(discard),
	CASE(discard_and_read),
	CASE(discard_last_page),
	CASE(discard_read_only),
	CASE(discard_for_kernel),
	CASE(discard_by_ring),
	CASE(discard_among_threads),
	CASE(move_pages),
	CASE(discard_then_overflow),
	CASE(discard_then_write_canary),
	CASE(free_then_discard),
	CASE(reuse_then_discard),
	CASE(free_large_then_read),
	CASE(write_barrier),
	CASE(crash_then_strip),
	CASE(suspend_then_overflow),
};

int main(int argc, char **argv)
{
	size_t i = 0;

	REQUIRE(argc == 2);
	while (strcmp(cases[i].name, argv[1]) != 0)
		REQUIRE(++i < ARRAY_SIZE(cases));
	page = sysconf(_SC_PAGESIZE);
	cases[i].run();
	say("done");
	return 0;
}
