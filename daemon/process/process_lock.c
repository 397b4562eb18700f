// SPDX-License-Identifier: GPL-2.0-or-later
/* The locks that are held are in one list, which is short: each belongs to a running job. */
#include <pthread.h>
#include <stdbool.h>

#include "process/process_lock.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t unlocked = PTHREAD_COND_INITIALIZER;
static LIST_HEAD(, process_lock) locks;

static bool is_locked(uint64_t process)
{
	for (const struct process_lock *lock = LIST_FIRST(&locks); lock;
	     lock = LIST_NEXT(lock, link))
		if (lock->process == process)
			return true;
	return false;
}

void process_lock(struct process_lock *lock, const struct process *process)
{
	pthread_mutex_lock(&mutex);
	while (is_locked(process->inode))
		pthread_cond_wait(&unlocked, &mutex);
	lock->process = process->inode;
	LIST_INSERT_HEAD(&locks, lock, link);
	pthread_mutex_unlock(&mutex);
}

void process_unlock(struct process_lock *lock)
{
	if (!lock->process)
		return;
	pthread_mutex_lock(&mutex);
	LIST_REMOVE(lock, link);
	pthread_cond_broadcast(&unlocked);
	pthread_mutex_unlock(&mutex);
}
