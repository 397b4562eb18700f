// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * detect BUG PROCESSES: commits BUG in that many fresh processes, each with its
 * own sizes and heap history, and prints the percentage that was caught.
 */
#include <malloc.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "program.h"

#define BYSTANDERS 200
#define WILD_TRIES 25

static uint64_t seed;
static char *bystanders[BYSTANDERS];
static sigjmp_buf recovery;

static size_t below(size_t limit)
{
	return next_random(&seed) % limit;
}

/* As many tiny as huge: up to 2^@bits, evenly on a logarithmic scale. */
static size_t any_size(unsigned int bits)
{
	return 1 + below(1UL << (4 + below(bits - 3)));
}

static size_t rounded(size_t size)
{
	return (size + 15) & ~15UL;
}

/* A third of the bystanders are as large as the victim, so that it has neighbours. */
static void make_history(size_t size)
{
	for (size_t i = below(600); i < 700; i++) {
		char **block = &bystanders[below(BYSTANDERS)];

		free(*block);
		*block = below(5) ? malloc(below(3) || size > 40000 ? any_size(11) : size) : NULL;
	}
}

static char *victim(size_t size)
{
	char *block;

	make_history(size);
	block = launder(malloc(size));
	for (size_t i = below(3); i > 0; i--)
		launder(malloc(size));
	return block;
}

static void exit_caught(int signal)
{
	_exit(1);
}

/* Until now, a crash is the test's own fault. */
static void arm(void)
{
	signal(SIGSEGV, exit_caught);
	signal(SIGBUS, exit_caught);
	signal(SIGABRT, exit_caught);
}

static void bad_access(char *pointer)
{
	arm();
	if (below(2))
		touch(pointer);
	else
		*(volatile char *)pointer = 1;
}

static void bad_free(char *pointer)
{
	arm();
	free(launder(pointer));
}

/* Allocates until the block at @stale's address comes back. Large ones get a single try. */
static char *reuse(const char *stale, size_t size)
{
	for (size_t tries = size > 40000 ? 1 : 300;; tries--) {
		char *block = launder(malloc(size));

		if (tries == 1 ||
		    mtectl_address_of((uintptr_t)block) == mtectl_address_of((uintptr_t)stale))
			return block;
	}
}

/* Frees a block and has its place reused @times times; the last user may still be there. */
static char *make_stale(size_t size, size_t times)
{
	char *stale = victim(size), *again = launder(stale);

	for (free(again); times; times--) {
		again = reuse(stale, size);
		if (times > 1 || below(2))
			free(again);
	}
	return launder(stale);
}

static void past_end(size_t size)
{
	bad_access(victim(size) + rounded(size) + below(16));
}

static void before_start(size_t size)
{
	bad_access(victim(size) - 1 - below(16));
}

static void in_last_granule(size_t size)
{
	char *block;

	size -= size % 16 == 0;
	block = victim(size);
	block[size + below(rounded(size) - size)] = below(2) ? '\0' : (char)(' ' + below(95));
	arm();
	if (below(2))
		free(block);
	else
		launder(realloc(block, any_size(16)));
}

static void after_shrink(size_t size)
{
	size_t cut = 16 + (below(2) ? below(size) : below(size) % 200), old_size = size + 32;
	char *old = victim(old_size), *block = launder(realloc(launder(old), old_size - cut));
	size_t end = rounded(old_size - cut);

	/* In place, anywhere in what was cut off. A block that has moved has no such part. */
	bad_access(block + end + below(block == old ? rounded(old_size) - end : 16));
}

static void after_free(size_t size)
{
	bad_access(make_stale(size, 0) + below(size));
}

static void after_reuse(size_t size)
{
	bad_access(make_stale(size, 1 + below(4)) + below(size));
}

static void double_free(size_t size)
{
	bad_free(make_stale(size, 0));
}

static void stale_free(size_t size)
{
	bad_free(make_stale(size, 1 + below(4)));
}

static void inner_free(size_t size)
{
	bad_free(victim(size + 32) + (below(2) ? 1 + below(size) : 16 + below(size) / 16 * 16));
}

/* "Caught" means that none of the old contents show. */
static void old_contents(size_t size)
{
	char *block = memset(victim(size), 0x6b, size);

	free(launder(block));
	for (int i = 0; i < 8; i++) {
		size_t new_size = below(2) ? size : 1 + below(size);

		block = launder(malloc(new_size));
		if (memmem(block, new_size, "kkkkkkkk", new_size < 8 ? new_size : 8))
			return;
		free(memset(block, 0x6b, new_size));
	}
	_exit(1);
}

static void recover(int signal)
{
	siglongjmp(recovery, 1);
}

static void wild(size_t size)
{
	static volatile int caught, tries;

	make_history(any_size(10));
	signal(SIGSEGV, recover);
	while (tries < WILD_TRIES) {
		char *from = bystanders[below(BYSTANDERS)], *to = bystanders[below(BYSTANDERS)];

		if (!from || !to || from == to)
			continue;
		tries++;
		if (sigsetjmp(recovery, true))
			caught++;
		else
			touch((char *)mtectl_with_tag((uintptr_t)to, tag_of(from)));
	}
	_exit(caught);
}

int main(int argc, char **argv)
{
#define BUG(function) { #function, function }
	static const struct {
		const char *name;
		void (*commit)(size_t size);
	} bugs[] = { BUG(past_end),   BUG(before_start), BUG(in_last_granule), BUG(after_shrink),
		     BUG(after_free), BUG(after_reuse),	 BUG(double_free),     BUG(stale_free),
		     BUG(inner_free), BUG(wild),	 BUG(old_contents) };
	long processes, caught = 0;
	size_t bug = 0;

	REQUIRE(argc >= 3);
	while (strcmp(bugs[bug].name, argv[1]) != 0)
		REQUIRE(++bug < ARRAY_SIZE(bugs));
	if (argc == 4) {
		seed = strtoull(argv[3], NULL, 10) * 0x9e3779b97f4a7c15 + bug;
		close(STDERR_FILENO);
		bugs[bug].commit(any_size(21));
		_exit(0);
	}

	processes = strtol(argv[2], NULL, 10);
	for (long i = 0; i < processes; i++) {
		char number[24], *arguments[] = { argv[0], argv[1], argv[2], number, NULL };
		int status;

		snprintf(number, sizeof(number), "%ld", i);
		REQUIRE(!posix_spawn(NULL, "/proc/self/exe", NULL, NULL, arguments, environ));
		REQUIRE(wait(&status) > 0 && WIFEXITED(status) &&
			WEXITSTATUS(status) <= WILD_TRIES);
		caught += WEXITSTATUS(status);
	}
	printf("%.1f\n", 100.0 * (double)caught /
				 (double)(processes * (bugs[bug].commit == wild ? WILD_TRIES : 1)));
	return 0;
}
