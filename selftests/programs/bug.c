// SPDX-License-Identifier: GPL-2.0-or-later
/* bug [--wait] NAME [SIZE]: commits one bug, and says "survived" if it gets that far. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "program.h"

static size_t size = 96;
static sigjmp_buf recovery;

static size_t rounded_size(void)
{
	return (size + 15) & ~15UL;
}

static FRAME char *make_block(void)
{
	return launder(memset(launder(malloc(size)), 'x', size));
}

static FRAME char *drop_block(char *block)
{
	free(launder(block));
	return launder(block);
}

static FRAME void none(void)
{
	drop_block(make_block());
}

static FRAME void show_tag(void)
{
	printf("%u\n", tag_of(make_block()));
}

static FRAME void use_after_free(void)
{
	touch(drop_block(make_block()) + 24);
}

static FRAME void write_after_free(void)
{
	*(volatile char *)drop_block(make_block()) = 1;
	getppid();
}

static FRAME void use_after_reuse(void)
{
	char *stale = drop_block(make_block());

	launder(malloc(size));
	touch(stale + 24);
}

static FRAME void copy_after_free(void)
{
	char copy[64];

	memcpy(launder(copy), drop_block(make_block()), size < sizeof(copy) ? size : sizeof(copy));
	launder(copy);
}

static FRAME void overflow(void)
{
	*(volatile char *)launder(make_block() + rounded_size()) = 1;
}

static FRAME void underflow(void)
{
	touch(make_block() - 1);
}

static FRAME void off_by_one(void)
{
	char *block = make_block();

	block[size] = '\0';
	drop_block(block);
}

static FRAME void double_free(void)
{
	drop_block(drop_block(make_block()));
}

static FRAME void inner_free(void)
{
	drop_block(make_block() + 16);
}

static FRAME void stripped_tag(void)
{
	touch((char *)mtectl_address_of((uintptr_t)make_block()));
}

static FRAME void read_past_end(void)
{
	ssize_t got = read(open("/dev/zero", O_RDONLY), make_block(), size + 32);

	say(got == (ssize_t)size + 32 ? "complete" : "short");
}

static FRAME void write_freed_to_file(void)
{
	ssize_t written =
		write(open(".", O_TMPFILE | O_WRONLY, 0600), drop_block(make_block()), size);

	say(written == (ssize_t)size ? "complete" : "short");
}

static FRAME void open_freed_path(void)
{
	char *path = make_block();

	strlcpy(path, "/dev/null", size);
	say(open(drop_block(path), O_RDONLY) >= 0 ? "complete" : "short");
}

/* No bug: the kernel reads these strings in words and pages, past the block's end. */
static FRAME void kernel_overreads(void)
{
	for (size_t length = 1; length < 40; length++) {
		char *block = make_block(), *text = block + size - length - 1;

		text[length] = '\0';
		REQUIRE(open(text, O_RDONLY) < 0 && errno == ENOENT);
		REQUIRE(mount("none", "/missing", "tmpfs", 0, text) < 0 && errno == ENOENT);
	}
}

static FRAME void freed_contents(void)
{
	say(drop_block(make_block())[size / 2] == 'x' ? "kept" : "lost");
}

static void spin(int64_t nanoseconds)
{
	int64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + nanoseconds;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
		for (int i = 0; i < 1000; i++)
			launder(NULL);
}

static FRAME void two_bugs(void)
{
	use_after_free();
	spin(10000000);
	overflow();
}

static void spin_in_handler(int signal)
{
	spin(20000000);
}

/* The signal frame is written while the first bug has checks paused. */
static FRAME void two_bugs_around_signal(void)
{
	signal(SIGUSR1, spin_in_handler);
	use_after_free();
	raise(SIGUSR1);
	overflow();
}

static FRAME void two_bugs_around_fork(void)
{
	int status;

	use_after_free();
	if (fork() == 0) {
		overflow();
		_exit(0);
	}
	REQUIRE(wait(&status) > 0 && status == 0);
}

static void recover(int signal)
{
	siglongjmp(recovery, 1);
}

static FRAME void handled(void)
{
	char *stale = drop_block(make_block());

	signal(SIGSEGV, recover);
	for (volatile size_t i = 0; i < size; i++)
		if (!sigsetjmp(recovery, true))
			touch(stale);
}

/* No bug: a guard page of the program's own, in its own block. */
static FRAME void own_guard_page(void)
{
	size_t page = sysconf(_SC_PAGESIZE);
	char *block = aligned_alloc(page, 2 * page);

	signal(SIGSEGV, recover);
	REQUIRE(!mprotect(block, page, PROT_NONE));
	for (volatile int i = 0; i < 20; i++)
		if (!sigsetjmp(recovery, true))
			touch(block);
}

static void *free_in_thread(void *block)
{
	return drop_block(block);
}

static FRAME void freed_by_other_thread(void)
{
	pthread_t thread;
	void *stale;

	REQUIRE(!pthread_create(&thread, NULL, free_in_thread, make_block()));
	REQUIRE(!pthread_join(thread, &stale));
	touch(stale);
}

static FRAME void on_fiber(void)
{
	static ucontext_t fiber, back;

	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = malloc(65536), .ss_size = 65536 };
	fiber.uc_link = &back;
	makecontext(&fiber, use_after_free, 0);
	swapcontext(&back, &fiber);
}

/* Commits a bug for each line of input. */
static FRAME void on_request(void)
{
	while (await_line()) {
		use_after_free();
		spin(10000000);
		say("survived");
	}
}

int main(int argc, char **argv)
{
#define BUG(function) { #function, function }
	static const struct {
		const char *name;
		void (*commit)(void);
	} bugs[] = { BUG(none),
		     BUG(show_tag),
		     BUG(use_after_free),
		     BUG(write_after_free),
		     BUG(use_after_reuse),
		     BUG(copy_after_free),
		     BUG(overflow),
		     BUG(underflow),
		     BUG(off_by_one),
		     BUG(double_free),
		     BUG(inner_free),
		     BUG(stripped_tag),
		     BUG(read_past_end),
		     BUG(write_freed_to_file),
		     BUG(open_freed_path),
		     BUG(kernel_overreads),
		     BUG(freed_contents),
		     BUG(two_bugs),
		     BUG(two_bugs_around_signal),
		     BUG(two_bugs_around_fork),
		     BUG(handled),
		     BUG(own_guard_page),
		     BUG(freed_by_other_thread),
		     BUG(on_fiber),
		     BUG(on_request) };
	bool waits = argc > 1 && !strcmp(argv[1], "--wait");
	size_t i = 0;

	argv += 1 + waits;
	REQUIRE(argv[0]);
	while (strcmp(bugs[i].name, argv[0]) != 0)
		REQUIRE(++i < ARRAY_SIZE(bugs));
	if (argv[1])
		size = strtoul(argv[1], NULL, 0);

	if (waits)
		say("ready");
	if (waits && bugs[i].commit != on_request)
		await_line();
	bugs[i].commit();
	say("survived");
	return 0;
}
