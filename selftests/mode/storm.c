// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * mode-storm CHANGES: changes the mode while threads are created and exit,
 * processes fork and exec, and a CPU comes and goes. After each change every
 * thread, old or newborn, has to show the new mode by faulting.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "observe.h"

#define WITNESSES 5
/* The storm lasts until each kind of disturbance has happened this often. */
#define ENOUGH 5

/* Odd while a change is under way; otherwise twice the number of changes made. */
static atomic_uint epoch;
static atomic_uint witnessed[WITNESSES];
static atomic_uint threads, forks, execs, hotplugs;
static atomic_bool over;

/* Asymm goes through the module, so on a patched kernel both backends take part. */
static enum mtectl_mode mode_in(unsigned int when)
{
	return when / 2 % (mtectl_mode_supported() & 1 << MTECTL_MODE_ASYMM ? 4 : 3);
}

/* Returns the epoch in which the thread was seen to have the right mode. */
static unsigned int verify(void)
{
	for (;; sched_yield()) {
		unsigned int when = epoch;
		int seen = observe_mode(), told = mtectl_mode_get(), set = mode_in(when);

		if (when & 1 || when != epoch)
			continue;
		if (seen != set || told != set)
			errx(1, "change %u set mode %d; faults show %d and the library says %d",
			     when / 2, set, seen, told);
		return when;
	}
}

static pthread_t start(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	require(!pthread_create(&thread, NULL, function, argument));
	return thread;
}

static void *witness_once(void *slot)
{
	*(atomic_uint *)slot = verify();
	return NULL;
}

static void *keep_running(void *slot)
{
	while (!over) {
		witness_once(slot);
		sched_yield();
	}
	return NULL;
}

static void *keep_cloning(void *slot)
{
	for (; !over; threads++)
		pthread_join(start(witness_once, slot), NULL);
	return NULL;
}

static int exit_code(pid_t child)
{
	int status;

	require(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
	return WEXITSTATUS(status);
}

static void *keep_forking(void *unused)
{
	for (; !over; forks++) {
		unsigned int when = epoch, mode;
		pid_t child = fork();
		bool undisturbed = !(when & 1) && when == epoch;

		if (!child) {
			require((int)observe_mode() == mtectl_mode_get());
			_exit(16 + mtectl_mode_get());
		}
		mode = exit_code(child) - 16;
		require(undisturbed ? mode == mode_in(when) : mode <= MTECTL_MODE_ASYMM);
	}
	return NULL;
}

static void *exec_self(void *unused)
{
	execl("/proc/self/exe", "mode-storm", "after-exec", NULL);
	err(1, "exec");
}

/* A thread execs while the leader, which that kills, is changing the mode. */
static void *keep_executing(void *unused)
{
	for (; !over; execs++) {
		pid_t child = fork();

		if (!child) {
			start(exec_self, NULL);
			for (unsigned int when = 0;; when += 2)
				require(!mtectl_mode_set(mode_in(when)));
		}
		require(!exit_code(child));
	}
	return NULL;
}

static void *keep_hotplugging(void *unused)
{
	int online = open("/sys/devices/system/cpu/cpu1/online", O_WRONLY | O_CLOEXEC);

	for (; !over; hotplugs++) {
		require(write(online, "0", 1) == 1 && write(online, "1", 1) == 1);
		/* The other races need two CPUs, so leave them some changes. */
		for (unsigned int until = epoch + 20; epoch < until && !over;)
			usleep(5000);
	}
	return NULL;
}

static void change_mode(void)
{
	unsigned int when = ++epoch + 1;

	require(!mtectl_mode_set(mode_in(when)));
	epoch = when;
	verify();
	for (int i = 0; i < WITNESSES; i++)
		while (witnessed[i] != when)
			usleep(200);
}

int main(int argc, char **argv)
{
	pthread_t all[WITNESSES + 3];
	unsigned long changes = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
	unsigned int count;

	observe_init();
	if (argc == 2 && !strcmp(argv[1], "after-exec"))
		return observe_mode() != MTECTL_MODE_OFF || mtectl_mode_get() != MTECTL_MODE_OFF;
	if (!changes)
		errx(2, "usage: mode-storm CHANGES");

	for (count = 0; count < WITNESSES; count++)
		all[count] = start(count < 2 ? keep_running : keep_cloning, &witnessed[count]);
	all[count++] = start(keep_forking, NULL);
	all[count++] = start(keep_executing, NULL);
	all[count++] = start(keep_hotplugging, NULL);

	while (epoch / 2 < changes || forks < ENOUGH || execs < ENOUGH || hotplugs < ENOUGH)
		change_mode();
	over = true;
	while (count--)
		pthread_join(all[count], NULL);

	printf("%u changes, %u threads, %u forks, %u execs, %u hotplugs\n", epoch / 2, threads,
	       forks, execs, hotplugs);
	return 0;
}
