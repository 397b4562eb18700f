/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <signal.h>

/* The thread takes no signals, which are for the loop. */
static inline int thread_start(pthread_t *thread, void *(*run)(void *), void *data)
{
	sigset_t all, previous;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	err = pthread_create(thread, NULL, run, data);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return -err;
}

#endif
