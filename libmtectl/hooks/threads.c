// SPDX-License-Identifier: MIT
/* What only the attached heap needs. The daemon has filled in the control block. */
#include <unistd.h>

#include "heap/fork.h"
#include "hooks/entry.h"

void __call_tls_dtors(void);

bool flavour_before_start(void)
{
	return true;
}

void flavour_after_start(void)
{
}

/* fork() calls this after every handler has run, so no other lock is taken inside ours. */
EXPORT pid_t _Fork(void)
{
	pid_t pid;

	fork_prepare();
	pid = NEXT(_Fork)();
	if (pid)
		fork_parent();
	else
		fork_child();
	return pid;
}

/* glibc calls this in every thread that exits. */
EXPORT void __call_tls_dtors(void)
{
	thread_exiting();
	NEXT(__call_tls_dtors)();
}
