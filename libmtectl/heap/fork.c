// SPDX-License-Identifier: MIT
/* Keeps the heap consistent across fork(), by holding all of its locks. */
#include "heap/fork.h"
#include "heap/thread.h"

static bool lone_child;

void fork_prepare(void)
{
	lock_all();
}

void fork_parent(void)
{
	unlock_all(false);
}

void fork_child(void)
{
	lone_child = true;
	thread_forget_others();
	unlock_all(true);
}

bool fork_is_lone_child(void)
{
	return lone_child;
}

void fork_note_thread(void)
{
	lone_child = false;
}
