// SPDX-License-Identifier: GPL-2.0-or-later
/* Recording a stack must never fault, whatever the frame pointer holds. */
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "heap_checks.h"

#define STACK_SIZE (128UL << 10)

static uintptr_t stack_end;
static bool finished;

/* As code without frame pointers may: calls with any value in x29. */
static void *call_with_frame(void *function, void *argument, uintptr_t frame)
{
	register void *x0 __asm__("x0") = argument;

	__asm__ volatile("mov x28, x29\nmov x29, %2\nblr %1\nmov x29, x28"
			 : "+r"(x0)
			 : "r"(function), "r"(frame)
			 : "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11",
			   "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x28", "x30", "v0",
			   "v1", "v2", "v3", "v4", "v5", "v6", "v7", "cc", "memory");
	return x0;
}

static void allocate_with_bad_frames(void)
{
	uintptr_t here = (uintptr_t)__builtin_frame_address(0), end = stack_end ?: here + 65536;
	uintptr_t frames[] = { 0,
			       1,
			       UINTPTR_MAX,
			       here - 4096,
			       here + 3,
			       end - 24,
			       end - 16,
			       end - 8,
			       end,
			       end + 64,
			       end + 70000,
			       here + (1UL << 25),
			       here ^ 1UL << 56,
			       (uintptr_t)malloc(64) };

	for (size_t i = 0; i < ARRAY_SIZE(frames) * 2; i++) {
		size_t size = i % 2 ? 40 : 4000;
		char *block = call_with_frame(malloc, (void *)size, frames[i / 2]);

		check_block(block, size);
		call_with_frame(free, block, frames[i / 2]);
	}
	finished = true;
}

/* With an inaccessible page on each side. */
static char *map_stack(void)
{
	char *space = mmap(NULL, 3 * STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(!mprotect(space + STACK_SIZE, STACK_SIZE, PROT_READ | PROT_WRITE));
	return space + STACK_SIZE;
}

static void *on_fibers(void *unused)
{
	char *stacks[] = { map_stack(), malloc(STACK_SIZE),
			   launder(malloc(2 * STACK_SIZE)) + STACK_SIZE };
	ucontext_t fiber, back;

	for (volatile size_t i = 0; i < ARRAY_SIZE(stacks); i++) {
		getcontext(&fiber);
		fiber.uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = STACK_SIZE };
		fiber.uc_link = &back;
		stack_end = (uintptr_t)stacks[i] + STACK_SIZE;
		finished = false;
		makecontext(&fiber, allocate_with_bad_frames, 0);
		swapcontext(&back, &fiber);
		REQUIRE(finished);
	}
	stack_end = 0;
	allocate_with_bad_frames();
	return NULL;
}

UNIT(fibers_of_the_main_thread)
{
	on_fibers(NULL);
	ck_assert(finished);
}

UNIT(fibers_of_other_threads)
{
	pthread_attr_t own_stack;
	pthread_t thread;

	ck_assert(!pthread_create(&thread, NULL, on_fibers, NULL) && !pthread_join(thread, NULL));
	pthread_attr_init(&own_stack);
	pthread_attr_setstack(&own_stack, aligned_alloc(65536, 2 * STACK_SIZE), 2 * STACK_SIZE);
	ck_assert(!pthread_create(&thread, &own_stack, on_fibers, NULL) &&
		  !pthread_join(thread, NULL));
}

static void on_signal(int signal)
{
	allocate_with_bad_frames();
}

UNIT(signal_stacks)
{
	stack_t stack = { .ss_sp = map_stack(), .ss_size = STACK_SIZE };

	stack_end = (uintptr_t)stack.ss_sp + STACK_SIZE;
	sigaltstack(&stack, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
	ck_assert(finished);
}

static FRAME void descend(unsigned int path, unsigned int depth)
{
	if (!depth)
		free(launder(malloc(8)));
	else if (path % 3 == 0)
		descend(path / 3, depth - 1), launder(NULL);
	else if (path % 3 == 1)
		descend(path / 3, depth - 1), launder(&depth);
	else
		descend(path / 3, depth - 1), launder(&path);
}

UNIT(many_stacks_take_bounded_memory)
{
	long before = status_kilobytes("VmRSS");

	for (unsigned int path = 0; path < 100000; path++)
		descend(path, 11);
	ck_assert_int_lt(status_kilobytes("VmRSS") - before, 7 << 10);
}
