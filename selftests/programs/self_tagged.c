// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tags its own memory, with checks off. Some threads spin without ever entering
 * the kernel, and others keep making threads. For each line of input it says
 * which mode all of them find by real faults, or "mixed".
 */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "program.h"

#define SPINNERS 2
#define RELAYS 3

static volatile char *mistagged;
static __thread sigjmp_buf recovery;
static unsigned int question, answers, modes_seen;

static void recover(int signal, siginfo_t *info, void *context)
{
	siglongjmp(recovery, info->si_code);
}

/* 0 for no fault, 1 for a synchronous one, 2 for an asynchronous one. */
static unsigned int try_access(bool write)
{
	switch (sigsetjmp(recovery, true)) {
	case 0:
		break;
	case SEGV_MTESERR:
		return 1;
	default:
		return 2;
	}
	if (write)
		*mistagged = 1;
	else
		(void)*mistagged;
	getppid();
	return 0;
}

static unsigned int answer(unsigned int answered)
{
	if (__atomic_load_n(&question, __ATOMIC_ACQUIRE) == answered)
		return answered;
	__atomic_fetch_or(&modes_seen, 1U << (try_access(false) * 3 + try_access(true)),
			  __ATOMIC_RELAXED);
	__atomic_fetch_add(&answers, 1, __ATOMIC_RELEASE);
	return answered + 1;
}

static void *spin(void *unused)
{
	for (unsigned int answered = 0;;)
		answered = answer(answered);
	return NULL;
}

/* A thread that missed a change would pass its old mode on for ever. */
static void *relay(void *answered)
{
	pthread_t next;

	pthread_detach(pthread_self());
	REQUIRE(!pthread_create(&next, NULL, relay,
				(void *)(uintptr_t)answer((uintptr_t)answered)));
	return NULL;
}

static const char *name_of(unsigned int seen)
{
	static const char *const names[9] = {
		[0] = "off", [4] = "sync", [8] = "async", [5] = "asymm"
	};

	return seen & (seen - 1) ? "mixed" : names[__builtin_ctz(seen)] ?: "strange";
}

int main(void)
{
	void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_MTE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	struct sigaction action = { .sa_sigaction = recover, .sa_flags = SA_SIGINFO };
	pthread_t thread;

	REQUIRE(page != MAP_FAILED &&
		!prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0));
	mtectl_granules_store(mtectl_with_tag((uintptr_t)page, 5), MTECTL_GRANULE, false);
	mistagged = (char *)mtectl_with_tag((uintptr_t)page, 3);
	sigaction(SIGSEGV, &action, NULL);
	for (int i = 0; i < SPINNERS + RELAYS; i++)
		REQUIRE(!pthread_create(&thread, NULL, i < SPINNERS ? spin : relay, NULL));

	say("ready");
	while (await_line()) {
		modes_seen = answers = 0;
		__atomic_fetch_add(&question, 1, __ATOMIC_RELEASE);
		while (__atomic_load_n(&answers, __ATOMIC_ACQUIRE) < SPINNERS + RELAYS)
			usleep(1000);
		say(name_of(modes_seen));
	}
	_exit(0);
}
