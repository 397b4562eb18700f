// SPDX-License-Identifier: MIT
/* The hooks by which the heap learns that a process forks, and that threads start and end. */
#include <pthread.h>
#include <unistd.h>

#include "heap/fork.h"
#include "hooks/entry.h"

void __call_tls_dtors(void);

/* fork() calls this after every handler has run, so no other lock is taken inside ours. */
static pid_t hook__Fork(const uintptr_t *next)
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
HOOK(_Fork, 0);

static int hook_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			       void *(*function)(void *), void *argument, const uintptr_t *next)
{
	fork_note_thread();
	return NEXT(pthread_create)(thread, attributes, function, argument);
}
HOOK(pthread_create, 4);

/* glibc calls this in every thread that ends, and in exit(), whose destructors keep their cache. */
static void hook___call_tls_dtors(const uintptr_t *next)
{
	if (!os_is_main_thread())
		thread_exiting();
	NEXT(__call_tls_dtors)();
}
HOOK(__call_tls_dtors, 0);
