// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel accepts modes that a CPU lacks. Only a real fault tells, so a child makes some. */
#include <mtectl/granule.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "cleanup.h"
#include "cpu.h"

static sigjmp_buf recovery;

static void recover(int signal, siginfo_t *info, void *context)
{
	siglongjmp(recovery, info->si_code);
}

/* The si_code that a bad access gives, or 0. */
static int fault_code(volatile char *mistagged, bool write)
{
	switch (sigsetjmp(recovery, true)) {
	case 0:
		break;
	case SEGV_MTESERR:
		return SEGV_MTESERR;
	default:
		return SEGV_MTEAERR;
	}
	if (write)
		*mistagged = 1;
	else
		(void)*mistagged;
	/* An asynchronous fault arrives with the next system call. */
	getppid();
	return 0;
}

static unsigned int try_modes(void)
{
	static const int expected[][2] = {
		[MTECTL_CHECK_OFF] = { 0, 0 },
		[MTECTL_CHECK_SYNC] = { SEGV_MTESERR, SEGV_MTESERR },
		[MTECTL_CHECK_ASYNC] = { SEGV_MTEAERR, SEGV_MTEAERR },
		[MTECTL_CHECK_ASYMM] = { SEGV_MTESERR, SEGV_MTEAERR },
	};
	void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_MTE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	struct sigaction action = { .sa_sigaction = recover, .sa_flags = SA_SIGINFO };
	char *mistagged = (char *)mtectl_with_tag((uintptr_t)page, 1);
	struct failure failure;
	struct module *module;
	struct process self;
	unsigned int modes = 0;

	if (page == MAP_FAILED || sigaction(SIGSEGV, &action, NULL) || module_connect(&module) ||
	    process_open(getpid(), &self, &failure))
		return 0;
	for (unsigned int mode = 0; mode < ARRAY_SIZE(expected); mode++)
		if (!module_set(module, &self, (struct mtectl_setting){ .mode = mode }, &failure) &&
		    fault_code(mistagged, false) == expected[mode][0] &&
		    fault_code(mistagged, true) == expected[mode][1])
			modes |= 1U << mode;
	return modes;
}

unsigned int cpu_probe_modes(void)
{
	pid_t child = fork();
	int status;

	if (child == 0)
		_exit((int)try_modes());
	return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) ?
		       WEXITSTATUS(status) :
		       0;
}
