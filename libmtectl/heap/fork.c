// SPDX-License-Identifier: MIT
#include <pthread.h>

#include "heap/fork.h"
#include "heap/large.h"
#include "heap/span.h"
#include "hooks/entry.h"

static bool lone_child;

static void all_locks(lock_fn apply)
{
	control_locks(apply);
	thread_locks(apply);
	cache_locks(apply);
	arena_locks(apply);
	span_locks(apply);
	large_locks(apply);
	region_locks(apply);
	stack_locks(apply);
}

void fork_prepare(void)
{
	all_locks(lock);
}

void fork_parent(void)
{
	all_locks(unlock);
}

void fork_child(void)
{
	lone_child = true;
	thread_forget_others();
	all_locks(unlock);
}

bool fork_is_lone_child(void)
{
	return lone_child;
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			  void *(*function)(void *), void *argument)
{
	lone_child = false;
	return NEXT(pthread_create)(thread, attributes, function, argument);
}
