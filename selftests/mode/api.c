// SPDX-License-Identifier: GPL-2.0-or-later
/* mode-api BACKEND: libmtectl's mode calls, where that backend is the one in use. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "observe.h"
#include "uapi/mtectl.h"

#define SIBLINGS 4

static int backend;
static pthread_barrier_t barrier;
static pthread_t siblings[SIBLINGS];
static enum mtectl_mode siblings_mode;

static void require_mode(enum mtectl_mode mode)
{
	require(observe_mode() == mode);
	require(mtectl_mode_get() == (int)mode);
}

static int thread_control(void)
{
	return prctl(PR_GET_TAGGED_ADDR_CTRL, 0UL, 0UL, 0UL, 0UL);
}

static void set_thread_control(unsigned long control)
{
	require(!prctl(PR_SET_TAGGED_ADDR_CTRL, control, 0UL, 0UL, 0UL));
}

static void *sibling(void *unused)
{
	pthread_barrier_wait(&barrier);
	require_mode(siblings_mode);
	return NULL;
}

static void start_siblings(void)
{
	pthread_barrier_init(&barrier, NULL, SIBLINGS + 1);
	for (int i = 0; i < SIBLINGS; i++)
		require(!pthread_create(&siblings[i], NULL, sibling, NULL));
}

static void end_siblings_in(enum mtectl_mode mode)
{
	siblings_mode = mode;
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < SIBLINGS; i++)
		pthread_join(siblings[i], NULL);
	pthread_barrier_destroy(&barrier);
}

static void each_mode(void)
{
	require_mode(MTECTL_MODE_OFF);
	for (int mode = MTECTL_MODE_ASYNC; mode >= MTECTL_MODE_OFF; mode--) {
		require(!mtectl_mode_set(mode));
		require_mode(mode);
		require(thread_control() & PR_TAGGED_ADDR_ENABLE);
	}
}

static void other_threads(void)
{
	start_siblings();
	require(!mtectl_mode_set(MTECTL_MODE_SYNC));
	end_siblings_in(MTECTL_MODE_SYNC);
}

static void other_threads_refused(void)
{
	start_siblings();
	require(mtectl_mode_backend() == -EBUSY);
	require(mtectl_mode_set(MTECTL_MODE_SYNC) == -EBUSY);
	require(mtectl_mode_set_once(MTECTL_MODE_SYNC) == -EBUSY);
	require(!thread_control());
	end_siblings_in(MTECTL_MODE_OFF);

	/* A joined thread stays listed for a moment. */
	while (mtectl_mode_set(MTECTL_MODE_SYNC) == -EBUSY)
		sched_yield();
	require_mode(MTECTL_MODE_SYNC);
}

static void once(void)
{
	require(mtectl_mode_set_once(MTECTL_MODE_ASYNC) == MTECTL_MODE_ASYNC);
	require(mtectl_mode_set_once(MTECTL_MODE_SYNC) == MTECTL_MODE_ASYNC);
	require_mode(MTECTL_MODE_ASYNC);
}

static void once_after_off(void)
{
	require(!mtectl_mode_set(MTECTL_MODE_OFF));
	require(mtectl_mode_set_once(MTECTL_MODE_SYNC) == MTECTL_MODE_OFF);
	require_mode(MTECTL_MODE_OFF);
}

static void once_after_sibling(void)
{
	set_thread_control(PR_MTE_TCF_ASYNC);
	start_siblings();
	set_thread_control(0);
	require(mtectl_mode_set_once(MTECTL_MODE_SYNC) == MTECTL_MODE_MIXED);
	require_mode(MTECTL_MODE_OFF);
	end_siblings_in(MTECTL_MODE_ASYNC);
}

static void tag_mask(void)
{
	require(!mtectl_mode_set(MTECTL_MODE_SYNC));
	require(thread_control() >> PR_MTE_TAG_SHIFT == 0xfffe);
	set_thread_control(0xf0 << PR_MTE_TAG_SHIFT);
	require(!mtectl_mode_set(MTECTL_MODE_SYNC));
	require(thread_control() >> PR_MTE_TAG_SHIFT == 0xf0);
}

static void asymm(void)
{
	start_siblings();
	require(!mtectl_mode_set(MTECTL_MODE_ASYMM));
	require(mtectl_mode_set_once(MTECTL_MODE_SYNC) == MTECTL_MODE_ASYMM);
	require_mode(MTECTL_MODE_ASYMM);
	end_siblings_in(MTECTL_MODE_ASYMM);

	/* To prctl() this looks like the value in force, and it is not. */
	require(!mtectl_mode_set(MTECTL_MODE_OFF));
	require_mode(MTECTL_MODE_OFF);
}

static void asymm_refused(void)
{
	require(mtectl_mode_set(MTECTL_MODE_ASYMM) == -EOPNOTSUPP);
	require(!thread_control());
}

static void audit_stays(void)
{
	struct mtectl_request request = { .setting = { MTECTL_CHECK_SYNC, MTECTL_SET_AUDIT } };
	int device = open("/dev/mtectl", O_RDONLY);

	require(!ioctl(device, MTECTL_IOC_SET, &request));
	require(mtectl_mode_get() == MTECTL_MODE_SYNC);
	require(!mtectl_mode_set(MTECTL_MODE_SYNC) && !mtectl_mode_set(MTECTL_MODE_ASYNC));
	require(!ioctl(device, MTECTL_IOC_GET, &request.state));
	require(request.state.mode == MTECTL_CHECK_ASYNC);
	require(request.state.flags & MTECTL_STATE_AUDIT);
	require(observe_mode() == MTECTL_MODE_OFF);
}

static void leaves_no_trace(void)
{
	int next = dup(STDOUT_FILENO);

	close(next);
	errno = EDOM;
	require(mtectl_mode_set(MTECTL_MODE_MIXED) == -EINVAL);
	require(mtectl_mode_set_once(MTECTL_MODE_MIXED) == -EINVAL);
	require(mtectl_mode_backend() == backend);
	require(!mtectl_mode_set(MTECTL_MODE_OFF) && mtectl_mode_get() == MTECTL_MODE_OFF);
	require(errno == EDOM && dup(STDOUT_FILENO) == next);
}

static void without_mte(void)
{
	require(!mtectl_mode_supported());
	require(mtectl_mode_get() == MTECTL_MODE_OFF);
	require(mtectl_mode_set(MTECTL_MODE_SYNC) == -EOPNOTSUPP);
	require(mtectl_mode_set_once(MTECTL_MODE_SYNC) == -EOPNOTSUPP);
}

/* A mode cannot be unchosen, so each test gets a process. */
static void run(void (*test)(void))
{
	pid_t child = fork();
	int status;

	if (!child) {
		alarm(60);
		test();
		exit(0);
	}
	require(waitpid(child, &status, 0) == child && !status);
}

static int parse_backend(const char *name)
{
	if (!strcmp(name, "process"))
		return MTECTL_MODE_BACKEND_PROCESS;
	if (!strcmp(name, "device"))
		return MTECTL_MODE_BACKEND_DEVICE;
	if (!strcmp(name, "thread"))
		return MTECTL_MODE_BACKEND_THREAD;
	if (!strcmp(name, "none"))
		return -EOPNOTSUPP;
	errx(2, "usage: mode-api process|device|thread|none");
}

int main(int argc, char **argv)
{
	bool has_device = !access("/dev/mtectl", R_OK);

	backend = parse_backend(argc == 2 ? argv[1] : "");
	if (mtectl_mode_backend() != backend)
		errx(1, "the backend is %s", mtectl_mode_backend_describe(mtectl_mode_backend()));
	if (backend < 0) {
		without_mte();
		return 0;
	}

	observe_init();
	run(each_mode);
	run(once);
	run(once_after_off);
	run(tag_mask);
	run(leaves_no_trace);
	if (backend == MTECTL_MODE_BACKEND_THREAD) {
		run(other_threads_refused);
	} else {
		run(other_threads);
		run(once_after_sibling);
	}
	run(has_device && mtectl_mode_supported() & 1 << MTECTL_MODE_ASYMM ? asymm : asymm_refused);
	if (has_device)
		run(audit_stays);
	return 0;
}
