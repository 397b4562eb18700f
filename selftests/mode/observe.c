// SPDX-License-Identifier: GPL-2.0-or-later
/* The mode as real faults show it, whatever the kernel or the library says. */
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "observe.h"

static volatile char *mismatched;
static __thread sigjmp_buf recovery;
static __thread volatile bool trying;

static void on_fault(int signal, siginfo_t *info, void *context)
{
	require(trying);
	siglongjmp(recovery, info->si_code);
}

void observe_init(void)
{
	struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER };
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_MTE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);

	require(page != MAP_FAILED && !sigaction(SIGSEGV, &action, NULL));
	/* Written first, because the shared zero page has no tags to check. */
	*page = 1;
	mismatched = page + ((uintptr_t)1 << 56);
}

/* Returns the si_code of the fault, or 0. */
static int try_access(bool store)
{
	int code = sigsetjmp(recovery, 0);

	if (!code) {
		trying = true;
		if (store)
			*mismatched = 1;
		else
			(void)*mismatched;
		/* An async fault waits for the next entry to the kernel. */
		getppid();
	}
	trying = false;
	return code;
}

enum mtectl_mode observe_mode(void)
{
	int load = try_access(false), store = try_access(true);

	if (!load && !store)
		return MTECTL_MODE_OFF;
	if (load == SEGV_MTESERR && store == SEGV_MTESERR)
		return MTECTL_MODE_SYNC;
	if (load == SEGV_MTEAERR && store == SEGV_MTEAERR)
		return MTECTL_MODE_ASYNC;
	if (load == SEGV_MTESERR && store == SEGV_MTEAERR)
		return MTECTL_MODE_ASYMM;
	return MTECTL_MODE_MIXED;
}
