// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A correct program with threads in every awkward place: in the allocator, the
 * loader, fork, thread exit and blocking system calls. It checks its own data.
 * For each line of input it says whether new blocks are tagged.
 */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>

#include "program.h"

#define SHARED_BLOCKS 512

static void *(*volatile saved_malloc)(size_t size) = malloc;
static void (*volatile saved_free)(void *pointer) = free;
static uint32_t *shared[SHARED_BLOCKS];
static unsigned long rounds[5];

static uint32_t *stamp(uint32_t *block, size_t words)
{
	REQUIRE(block && malloc_usable_size(block) >= words * 4);
	for (size_t i = 0; i < words; i++)
		block[i] = words + i;
	return block;
}

static void verify(const uint32_t *block, size_t at_most)
{
	for (size_t i = 0; i < block[0] && i < at_most; i++)
		REQUIRE(block[i] == block[0] + i);
}

/* Blocks of every age pass between threads, and through every way of resizing and freeing. */
static void trade_blocks(void)
{
	static __thread uint64_t seed;
	uint64_t choice = next_random(&seed) + gettid();
	size_t words = 1 + next_random(&seed) % (choice % 256 ? 100 : 50000);
	uint32_t *old, *block = choice % 3 ? saved_malloc(words * 4) : memalign(64, words * 4);

	old = __atomic_exchange_n(&shared[choice % SHARED_BLOCKS], stamp(block, words),
				  __ATOMIC_ACQ_REL);
	if (!old)
		return;
	verify(old, SIZE_MAX);
	if (choice % 5 == 0) {
		old = realloc(launder(old), words * 4);
		REQUIRE(old);
		verify(old, words);
	}
	saved_free(old);
}

/* The library is C++, and its delete gets blocks from before each time it is loaded. */
static void load_library(void)
{
	static void *kept;
	void *library = dlopen(PROGRAMS "/plugin.so", RTLD_NOW);
	void *(*exchange)(void *old) = library ? dlsym(library, "plugin_exchange") : NULL;

	REQUIRE(exchange);
	kept = exchange(kept);
	REQUIRE(!dlclose(library));
}

static void *trade_some(void *unused)
{
	for (int i = 0; i < 50; i++)
		trade_blocks();
	return NULL;
}

static void spawn(void)
{
	pthread_t thread;
	int status;

	REQUIRE(!pthread_create(&thread, NULL, trade_some, NULL));
	if (fork() == 0) {
		trade_some(NULL);
		_exit(0);
	}
	REQUIRE(wait(&status) > 0 && status == 0);
	REQUIRE(!pthread_join(thread, NULL));
}

/* A ptrace stop or a signal would make this fail with EINTR. */
static void block_in_kernel(void)
{
	struct epoll_event event;
	int poller = epoll_create1(0);

	REQUIRE(epoll_wait(poller, &event, 1, 300) == 0);
	close(poller);
}

static void (*const jobs[ARRAY_SIZE(rounds)])(void) = { trade_blocks, trade_blocks, load_library,
							spawn, block_in_kernel };

static void *repeat(void *index)
{
	for (;;) {
		jobs[(size_t)index]();
		__atomic_fetch_add(&rounds[(size_t)index], 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

static void await_progress(void)
{
	unsigned long before[ARRAY_SIZE(rounds)];

	memcpy(before, launder(rounds), sizeof(before));
	for (size_t i = 0; i < ARRAY_SIZE(rounds); i++)
		while (__atomic_load_n(&rounds[i], __ATOMIC_RELAXED) <
		       before[i] + 1 + (jobs[i] != block_in_kernel))
			usleep(1000);
}

int main(void)
{
	pthread_t thread;

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		REQUIRE(!pthread_create(&thread, NULL, repeat, (void *)i));
	await_progress();
	say("ready");

	while (await_line()) {
		char *fresh = saved_malloc(24), *by_libc = strdup("text");

		await_progress();
		REQUIRE(!tag_of(fresh) == !tag_of(by_libc));
		say(tag_of(fresh) ? "tagged" : "untagged");
		free(fresh);
		free(by_libc);
	}
	_exit(0);
}
