// SPDX-License-Identifier: GPL-2.0-or-later
#include <pthread.h>
#include <stdbool.h>

#include "claim.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t dropped = PTHREAD_COND_INITIALIZER;
static LIST_HEAD(, claim) claims;

static bool is_claimed(uint64_t process)
{
	for (const struct claim *claim = LIST_FIRST(&claims); claim; claim = LIST_NEXT(claim, link))
		if (claim->process == process)
			return true;
	return false;
}

void claim_take(struct claim *claim, const struct process *process)
{
	pthread_mutex_lock(&lock);
	while (is_claimed(process->inode))
		pthread_cond_wait(&dropped, &lock);
	claim->process = process->inode;
	LIST_INSERT_HEAD(&claims, claim, link);
	pthread_mutex_unlock(&lock);
}

void claim_drop(struct claim *claim)
{
	if (!claim->process)
		return;
	pthread_mutex_lock(&lock);
	LIST_REMOVE(claim, link);
	pthread_cond_broadcast(&dropped);
	pthread_mutex_unlock(&lock);
}
