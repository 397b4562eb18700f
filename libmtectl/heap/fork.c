// SPDX-License-Identifier: MIT
/* Keeps the heap consistent across fork(), by holding all of its locks. */
#include "heap/fork.h"
#include "heap/large.h"
#include "heap/object_arena.h"
#include "heap/region.h"
#include "heap/span.h"
#include "heap/stack.h"
#include "heap/thread.h"

static bool lone_child;

static void all_locks(lock_fn apply)
{
	control_locks(apply);
	object_arena_locks(apply);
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

void fork_note_thread(void)
{
	lone_child = false;
}
