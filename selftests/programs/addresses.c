// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * addresses CASE...: hands blocks to the calls that do not take tagged pointers. Each case then
 * checks that the heap is sound: that the freed memory comes back as an ordinary tagged block.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "program.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ZEROES (MAP_PRIVATE | MAP_ANONYMOUS)
#define SMALL (2 * page)
#define LARGE (1UL << 20)
#define STACK_SIZE 65536
#define SS_AUTODISARM (1U << 31)

/* What longjmp() becomes with _FORTIFY_SOURCE. */
_Noreturn void __longjmp_chk(sigjmp_buf target, int value);

static size_t page;

static char *new_pages(size_t size, int byte)
{
	char *block = aligned_alloc(page, size);

	REQUIRE(block && (size > SMALL || tag_of(block)));
	return memset(block, byte, size);
}

static bool is_all(const char *data, int byte, size_t size)
{
	return data[0] == byte && !memcmp(data, data + 1, size - 1);
}

static bool has_own_tag(const char *pointer)
{
	return mtectl_granule_tag((uintptr_t)pointer) == tag_of(pointer);
}

/* Frees @block, and uses new blocks until one lies where it did. */
static void free_and_reuse(char *block, size_t size)
{
	uintptr_t address = mtectl_address_of((uintptr_t)block);
	char *blocks[64];
	size_t count = 0;

	free(block);
	malloc_trim(0);
	do {
		REQUIRE(count < ARRAY_SIZE(blocks));
		block = blocks[count++] = aligned_alloc(page, size);
		REQUIRE(is_all(block, 0, size));
		for (size_t offset = 0; offset < size; offset += page)
			REQUIRE(has_own_tag(block + offset));
		REQUIRE(!has_own_tag(block + size));
		memset(block, 0x55, size);
	} while (mtectl_address_of((uintptr_t)block) - address + size - 1 >= 2 * size - 1);
	while (count)
		free(blocks[--count]);
}

static int new_file(size_t size)
{
	int fd = memfd_create("file", 0);

	REQUIRE(fd >= 0 && !ftruncate(fd, size));
	return fd;
}

static void map_zeroes(size_t size)
{
	char *block = new_pages(size, 1);

	REQUIRE(mmap(block, size, READ_WRITE, ZEROES | MAP_FIXED, -1, 0) == block);
	REQUIRE(is_all(block, 0, size));
	free_and_reuse(memset(block, 2, size), size);

	block = new_pages(size, 1);
	REQUIRE(syscall(SYS_mmap, block + page, page, PROT_NONE, ZEROES | MAP_FIXED, -1, 0L) ==
		(long)block + (long)page);
	REQUIRE(is_all(block, 1, page));
	free_and_reuse(block, size);

	/* The new page covers the canary. */
	block = aligned_alloc(page, size - 5);
	REQUIRE(mmap(block, size - 5, READ_WRITE, ZEROES | MAP_FIXED, -1, 0) == block);
	free_and_reuse(block, size);
}

/* Neither the free nor the next block may write to the file. */
static void map_file(size_t size)
{
	char *block = new_pages(size, 1), *moved, byte;
	int fd = new_file(size / 2);

	for (size_t half = 0; half < size; half += size / 2)
		REQUIRE(mmap(block + half, size / 2, READ_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) ==
			block + half);
	memset(block, 3, size / 2);
	REQUIRE(is_all(launder(block), 3, size));
	moved = realloc(block, size - 20);
	REQUIRE(is_all(moved, 3, size - 20));
	free(memset(moved, 4, size - 20));

	block = new_pages(size, 1);
	REQUIRE(mmap(block, size / 2, PROT_READ, MAP_SHARED | MAP_FIXED, fd, 0) == block);
	free_and_reuse(block, size);
	for (size_t offset = 0; offset < size / 2; offset += page / 2)
		REQUIRE(pread(fd, &byte, 1, offset) == 1 && byte == 3);
	close(fd);
}

static void map_within(size_t size)
{
	char *block = memset(malloc(size - 8), 1, size - 8);
	char *inner = block + -(uintptr_t)block % page;

	if (inner + page > block + size - 8)
		inner -= page;
	REQUIRE(mmap(inner, page, READ_WRITE, ZEROES | MAP_FIXED, -1, 0) == inner);
	for (char *at = block; at < block + size - 8; at += 8)
		REQUIRE(*at == (at < inner || at >= inner + page));
	REQUIRE(mmap(inner, page, READ_WRITE, ZEROES | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED &&
		errno == EEXIST);
	free(block);
}

/* A bug must not become a mapping over somebody else's block. */
static void map_wrongly(size_t size)
{
	char *stale = new_pages(SMALL, 1), *block;

	free(stale);
	block = new_pages(SMALL, 1);
	REQUIRE(mmap(stale, page, READ_WRITE, ZEROES | MAP_FIXED, -1, 0) == MAP_FAILED);
	REQUIRE(mmap(block, 2 * SMALL, READ_WRITE, ZEROES | MAP_FIXED, -1, 0) == MAP_FAILED);
	REQUIRE(mmap(block + 16, page, READ_WRITE, ZEROES | MAP_FIXED, -1, 0) == MAP_FAILED);
	REQUIRE(mmap(block, page, READ_WRITE, MAP_SHARED | MAP_FIXED, -1, 0) == MAP_FAILED &&
		errno == EBADF);
	REQUIRE(is_all(block, 1, SMALL));
	free_and_reuse(block, SMALL);
}

static void unmap(size_t size)
{
	char *block = new_pages(size, 1);

	REQUIRE(!munmap(block + page, size - page));
	free_and_reuse(block, size);
}

static void remap(size_t size)
{
	char *block = new_pages(size, 1), *other = new_pages(LARGE, 2), *moved;

	moved = mremap(block, size, size, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL);
	REQUIRE(moved != MAP_FAILED && is_all(moved, 1, size) && is_all(block, 0, size));
	REQUIRE(mremap(moved, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, block) == block);
	REQUIRE(is_all(block, 1, size));
	REQUIRE(mremap(other, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, block) == block);
	REQUIRE(is_all(block, 2, size));
	REQUIRE(mremap(block, size, page, 0) == block);
	free_and_reuse(block, size);
	free_and_reuse(other, LARGE);
}

static void attach_segment(size_t size)
{
	char *block = new_pages(size, 1), *elsewhere;
	int id = shmget(IPC_PRIVATE, size, 0600);

	elsewhere = shmat(id, NULL, 0);
	REQUIRE(elsewhere != MAP_FAILED && !shmctl(id, IPC_RMID, NULL));
	REQUIRE(shmat(id, block, SHM_REMAP) == block);
	memset(block, 6, size);
	REQUIRE(!shmdt(block));
	free_and_reuse(block, size);
	REQUIRE(is_all(elsewhere, 6, size));
}

struct pager {
	int fd;
	char *block;
	size_t faults;
};

static int register_block(const char *block, size_t size, uint64_t mode)
{
	struct uffdio_register range = { .range = { (uintptr_t)block, size }, .mode = mode };
	struct uffdio_api api = { .api = UFFD_API };
	int fd = syscall(SYS_userfaultfd, 0);

	REQUIRE(fd >= 0 && !ioctl(fd, UFFDIO_API, &api) && !ioctl(fd, UFFDIO_REGISTER, &range));
	REQUIRE(range.range.start == (uintptr_t)block && range.ioctls & 1 << _UFFDIO_WAKE);
	return fd;
}

/* Fills each page with its number plus 1, from a block. */
static void *serve_faults(void *argument)
{
	struct pager *pager = argument;
	struct uffd_msg message;

	for (size_t i = 0; i < pager->faults; i++) {
		struct uffdio_copy copy = { .len = page };
		char *source;

		REQUIRE(read(pager->fd, &message, sizeof(message)) == sizeof(message));
		copy.dst = message.arg.pagefault.address;
		REQUIRE(copy.dst - (uintptr_t)pager->block < SMALL);
		source = new_pages(page, 1 + (copy.dst - (uintptr_t)pager->block) / page);
		copy.src = (uintptr_t)source;
		REQUIRE(!ioctl(pager->fd, UFFDIO_COPY, &copy) && copy.copy == (long)page);
		REQUIRE(copy.src == (uintptr_t)source);
		free(source);
	}
	return NULL;
}

static void user_faults(size_t size)
{
	struct pager pager = { .block = new_pages(size, 9), .faults = 2 };
	struct uffdio_zeropage zero = { .range = { (uintptr_t)pager.block, page } };
	char *block = pager.block;
	pthread_t thread;

	REQUIRE(!madvise(block + page, page, MADV_DONTNEED));
	pager.fd = register_block(block, size, UFFDIO_REGISTER_MODE_MISSING);
	REQUIRE(!pthread_create(&thread, NULL, serve_faults, &pager));
	REQUIRE(is_all(block, 9, page) && is_all(block + page, 2, page));
	REQUIRE(!madvise(block, page, MADV_DONTNEED) && is_all(block, 1, page));
	REQUIRE(!pthread_join(thread, NULL));

	REQUIRE(!madvise(block, size, MADV_DONTNEED));
	REQUIRE(!syscall(SYS_ioctl, pager.fd, UFFDIO_ZEROPAGE, &zero) && is_all(block, 0, page));
	REQUIRE(ioctl(pager.fd, UFFDIO_WAKE, NULL) && errno == EFAULT);
	/* Nobody would answer a fault now. */
	free_and_reuse(block, size);
	close(pager.fd);
}

static void *unprotect(void *argument)
{
	struct pager *pager = argument;
	struct uffdio_writeprotect range = { .range = { (uintptr_t)pager->block, page } };
	struct uffd_msg message;

	REQUIRE(read(pager->fd, &message, sizeof(message)) == sizeof(message));
	REQUIRE(message.arg.pagefault.address == (uintptr_t)pager->block);
	REQUIRE(!ioctl(pager->fd, UFFDIO_WRITEPROTECT, &range));
	return NULL;
}

static void write_faults(size_t size)
{
	struct pager pager = { .block = new_pages(size, 9) };
	struct uffdio_writeprotect range = { { (uintptr_t)pager.block, size },
					     UFFDIO_WRITEPROTECT_MODE_WP };
	pthread_t thread;

	pager.fd = register_block(pager.block, size, UFFDIO_REGISTER_MODE_WP);
	REQUIRE(!ioctl(pager.fd, UFFDIO_WRITEPROTECT, &range));
	REQUIRE(!pthread_create(&thread, NULL, unprotect, &pager));
	*launder(pager.block) = 1;
	REQUIRE(!pthread_join(thread, NULL));
	free_and_reuse(pager.block, size);
	close(pager.fd);
}

static bool has_title(const char *title)
{
	int fd = open("/proc/self/cmdline", O_RDONLY);
	char text[32] = {};

	REQUIRE(read(fd, text, sizeof(text) - 1) > 0 && !close(fd));
	return !strcmp(text, title);
}

static void set_title(size_t size)
{
	char *first = strdup("first"), *second = strdup("second");
	uintptr_t code = (uintptr_t)set_title, end = (uintptr_t)sbrk(0), text = (uintptr_t)second;
	struct prctl_mm_map map = { code,     code + 4,		end,  end,	end,
				    end,      (uintptr_t)&code, text, text + 7, text + 7,
				    text + 7, .exe_fd = -1 };

	REQUIRE(tag_of(first) && tag_of(second));
	/* The start may never lie above the end. */
	if (prctl(PR_SET_MM, PR_SET_MM_ARG_START, first, 0, 0))
		REQUIRE(!prctl(PR_SET_MM, PR_SET_MM_ARG_END, first + 6, 0, 0));
	REQUIRE(!prctl(PR_SET_MM, PR_SET_MM_ARG_START, first, 0, 0));
	REQUIRE(!syscall(SYS_prctl, PR_SET_MM, PR_SET_MM_ARG_END, first + 6, 0L, 0L));
	REQUIRE(has_title("first"));
	REQUIRE(!prctl(PR_SET_MM, PR_SET_MM_MAP, &map, sizeof(map), 0) && has_title("second"));
	REQUIRE(prctl(PR_SET_MM, PR_SET_MM_MAP, NULL, sizeof(map), 0) && errno == EFAULT);
}

static sigjmp_buf target;

static void jump_back(int unused)
{
	__longjmp_chk(target, 1);
}

static FRAME void mark_deep_frame(void)
{
	char room[4096];

	launder(room);
	if (sigsetjmp(target, 0))
		_exit(0);
}

static void jump_from_block(size_t size)
{
	struct sigaction action = { .sa_handler = jump_back, .sa_flags = SA_ONSTACK };
	stack_t stack = { malloc(STACK_SIZE), SS_AUTODISARM, STACK_SIZE };
	static ucontext_t fiber;
	sigset_t blocked;
	int status;

	REQUIRE(tag_of(stack.ss_sp) && !getcontext(&fiber));
	fiber.uc_stack = stack;
	makecontext(&fiber, (void (*)(void))jump_back, 1, 0);
	if (!sigsetjmp(target, 0))
		REQUIRE(!setcontext(&fiber));

	REQUIRE(!sigaltstack(&stack, NULL) && !sigaction(SIGUSR1, &action, NULL));
	if (!sigsetjmp(target, 1))
		REQUIRE(raise(SIGUSR1) && false);
	REQUIRE(!sigprocmask(SIG_BLOCK, NULL, &blocked) && !sigismember(&blocked, SIGUSR1));

	/* On an ordinary stack, a jump to a frame that has returned is still caught. */
	if (!fork()) {
		close(STDERR_FILENO);
		mark_deep_frame();
		jump_back(0);
	}
	REQUIRE(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

#define CASE(function, sized) { #function, function, sized }

static const struct {
	const char *name;
	void (*run)(size_t size);
	bool is_sized;
} cases[] = {
	CASE(map_zeroes, true),
	CASE(map_file, true),
	CASE(map_within, true),
	CASE(map_wrongly, false),
	CASE(unmap, true),
	CASE(remap, true),
	CASE(attach_segment, true),
	CASE(user_faults, true),
	CASE(write_faults, true),
	CASE(set_title, false),
	CASE(jump_from_block, false),
};

static void run_case(const char *name)
{
	size_t i = 0;

	while (i < ARRAY_SIZE(cases) && strcmp(name, cases[i].name) != 0)
		i++;
	REQUIRE(i < ARRAY_SIZE(cases));
	cases[i].run(SMALL);
	if (cases[i].is_sized)
		cases[i].run(LARGE);
}

int main(int count, char **names)
{
	page = sysconf(_SC_PAGESIZE);
	say("ready");
	await_line();
	for (int i = 1; i < count; i++)
		run_case(names[i]);
	return 0;
}
