// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * crowd processes|threads COUNT: is that many, all asleep. For each line of input it reads a freed
 * block, and says so if it survives.
 */
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

#include "program.h"

static void *sleep_on(void *nothing)
{
	for (;;)
		pause();
	return NULL;
}

static void add_process(void)
{
	pid_t child = fork();

	REQUIRE(child >= 0);
	if (!child && !prctl(PR_SET_PDEATHSIG, SIGKILL))
		sleep_on(NULL);
}

static void add_thread(void)
{
	pthread_attr_t small;
	pthread_t thread;

	REQUIRE(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 1 << 17) &&
		!pthread_create(&thread, &small, sleep_on, NULL));
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 3);
	for (long left = strtol(argv[2], NULL, 10); left > 1; left--)
		(strcmp(argv[1], "threads") ? add_process : add_thread)();
	say("ready");
	while (await_line()) {
		char *block = malloc(64);

		free(launder(block));
		touch(block);
		say("read");
	}
	return EXIT_SUCCESS;
}
