// SPDX-License-Identifier: GPL-2.0-or-later
/* MTECTL_CMD_INJECT of the real module: all or nothing, whatever the process is doing. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "kernel/module.h"
#include "program.h"
#include "units.h"

#define FREE_ADDRESS 0x300000000000ULL
#define STRIDE 65536ULL
#define RACE_ROUNDS 60

static struct injection injection;
static volatile uint32_t words[MTECTL_MAX_PATCHES];

static int inject_into(pid_t pid)
{
	__cleanup(module_disconnectp) struct module *module = NULL;
	__cleanup(process_close) struct process process = PROCESS_NONE;
	struct failure failure;

	ck_assert(!module_connect(&module) && !process_open(pid, &process, &failure));
	return module_inject(module, &process, NULL, &injection, &failure);
}

static void plan_words(const volatile uint32_t *array, size_t count, uint32_t from, uint32_t to)
{
	for (size_t i = 0; i < count; i++)
		injection.patches[i] = (struct mtectl_patch){ (uintptr_t)&array[i], from, to };
	injection.patch_count = count;
}

UNIT(an_injection_may_be_empty_or_of_the_greatest_size)
{
	ck_assert_int_eq(inject_into(getpid()), 0);

	for (size_t i = 0; i < MTECTL_MAX_MAPPINGS; i++)
		injection.mappings[injection.mapping_count++] =
			(struct mtectl_mapping){ FREE_ADDRESS + i * STRIDE, STRIDE, 0, -1,
						 PROT_READ };
	plan_words(words, MTECTL_MAX_PATCHES, 0, 7);
	ck_assert_int_eq(inject_into(getpid()), 0);
	ck_assert(!msync((void *)FREE_ADDRESS, MTECTL_MAX_MAPPINGS * STRIDE, MS_ASYNC));
	for (size_t i = 0; i < MTECTL_MAX_PATCHES; i++)
		REQUIRE(words[i] == 7);
	ck_assert_int_eq(prctl(PR_GET_TAGGED_ADDR_CTRL, 0, 0, 0, 0), 0);
}

UNIT(a_word_that_cannot_be_written_fails_the_injection)
{
	uint32_t *shared = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	plan_words(words, 2, 0, 7);
	injection.patches[1].address = FREE_ADDRESS;
	ck_assert_int_eq(inject_into(getpid()), -EFAULT);
	injection.patches[1].address = (uintptr_t)shared;
	ck_assert_int_eq(inject_into(getpid()), -EFAULT);
	/* This fails only after the first word has been replaced. */
	injection.patches[1] = injection.patches[0];
	ck_assert_int_eq(inject_into(getpid()), -ESTALE);
	ck_assert(!words[0] && !*shared);
}

static int sleep_forever(void *unused)
{
	return pause();
}

UNIT(a_shared_address_space_is_refused)
{
	static char stack[65536] __attribute__((__aligned__(16)));
	pid_t relative = clone(sleep_forever, stack + sizeof(stack), CLONE_VM | SIGCHLD, NULL);

	plan_words(words, 1, 0, 7);
	ck_assert_int_eq(inject_into(getpid()), -EBUSY);
	ck_assert(!kill(relative, SIGKILL) && waitpid(relative, NULL, 0) == relative);
	ck_assert_int_eq(inject_into(getpid()), 0);
}

/* Patches are made in order and only raise words, so the last is never seen to lag. */
static void *check_words(void *unused)
{
	for (int i = 0; i < 1000; i++) {
		uint32_t first = words[0];

		REQUIRE(words[MTECTL_MAX_PATCHES - 1] >= first);
	}
	return NULL;
}

static void *keep_cloning(void *unused)
{
	for (pthread_t thread;;)
		REQUIRE(!pthread_create(&thread, NULL, check_words, NULL) &&
			!pthread_join(thread, NULL));
	return NULL;
}

static void keep_forking(void)
{
	for (int status;;) {
		pid_t child = _Fork();

		if (!child)
			_exit(words[0] != words[MTECTL_MAX_PATCHES - 1]);
		REQUIRE(waitpid(child, &status, 0) == child && !status);
	}
}

UNIT(no_thread_or_child_sees_half_of_the_patches)
{
	pid_t pid = fork();
	int status;

	if (!pid) {
		pthread_t thread;

		REQUIRE(!pthread_create(&thread, NULL, keep_cloning, NULL));
		keep_forking();
	}
	for (uint32_t round = 0; round < RACE_ROUNDS; round++) {
		plan_words(words, MTECTL_MAX_PATCHES, round, round + 1);
		ck_assert_int_eq(inject_into(pid), 0);
	}
	ck_assert(!kill(pid, SIGKILL) && waitpid(pid, &status, 0) == pid && WIFSIGNALED(status));
}
