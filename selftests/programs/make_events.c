// SPDX-License-Identifier: GPL-2.0-or-later
/* Causes process events. Each letter of the argument is a step, and is printed once it is done. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "program.h"
#include "uapi/mtectl.h"

#define FLOOD 3000

static struct sock_filter allow_all = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
static const struct sock_fprog filter = { 1, &allow_all };

static void load_call(void)
{
	REQUIRE(syscall(SYS_mmap, NULL, 4096, PROT_NONE, MAP_ANONYMOUS, MTECTL_LOAD_FD, 0) < 0);
	REQUIRE(errno == EINVAL);
}

/* Prints a dot for each line of input. */
static void *echo_lines(void *unused)
{
	while (await_line())
		REQUIRE(write(STDOUT_FILENO, ".", 1) == 1);
	return NULL;
}

static void take_step(char step)
{
	pthread_t thread;

	switch (step) {
	case 'c':
		REQUIRE(!prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE | PR_MTE_TCF_SYNC, 0,
			       0, 0));
		break;
	case 'l':
		load_call();
		break;
	case 'L':
		for (int i = 0; i < FLOOD; i++)
			load_call();
		break;
	case 'p':
		REQUIRE(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter, 0, 0));
		break;
	case 's':
		REQUIRE(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
				 &filter));
		break;
	case 'f':
		REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) < 0);
		break;
	case 't':
		REQUIRE(!pthread_create(&thread, NULL, echo_lines, NULL));
		break;
	case 'u':
		REQUIRE(!setuid(1234));
		break;
	case 'w':
		await_line();
		break;
	default:
		REQUIRE(step == '-');
	}
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	for (const char *step = argv[1]; *step; step++) {
		take_step(*step);
		REQUIRE(write(STDOUT_FILENO, step, 1) == 1);
	}
	/* Stay for the test to look at, until it closes the pipe. */
	echo_lines(NULL);
	return 0;
}
