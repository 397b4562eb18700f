// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel accepts modes that the CPU lacks, so a child process tries each with real faults. */
#include <mtectl/granule.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "kernel/cpu.h"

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

unsigned int cpu_probe_modes(__u64 *prober)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;
	__autoclose int gate = eventfd(0, EFD_CLOEXEC);
	pid_t child = gate < 0 ? -1 : fork();
	struct failure ignored;
	eventfd_t go;
	int status;

	if (child == 0)
		_exit(prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) || eventfd_read(gate, &go) ?
			      0 :
			      (int)try_modes());
	if (child < 0)
		return 0;
	if (!process_open(child, &process, &ignored))
		*prober = process.inode;
	eventfd_write(gate, 1);
	return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}
