// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * bench-mode calls | threads N | idle
 * Prints "NAME NANOSECONDS" for each operation: the least of a few rounds,
 * which leaves out timer ticks and other processes.
 */
#include <elf.h>
#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <mtectl/mode.h>

#define must(condition) ((condition) ? (void)0 : err(1, "%s", #condition))
#define MAX_THREADS 4096
#define FAULT_PAGES 64

static pid_t threads[MAX_THREADS];
static int thread_count;
static sem_t done;
static int ping[2], pong[2];
static enum mtectl_mode mode = MTECTL_MODE_SYNC;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1e9 + time.tv_nsec;
}

/* The loop and the indirect call are part of the figure. */
static double measure(void (*operation)(void), int rounds, int repeats)
{
	double least = 1e18;

	while (rounds--) {
		double took = -now();

		for (int i = 0; i < repeats; i++)
			operation();
		took += now();
		least = took < least ? took : least;
	}
	return least / repeats;
}

static void report(const char *name, double cost)
{
	printf("%s %.0f\n", name, cost);
	fflush(stdout);
}

static unsigned long control(void)
{
	return PR_TAGGED_ADDR_ENABLE | 0xfffeUL << PR_MTE_TAG_SHIFT |
	       (mode == MTECTL_MODE_SYNC ? PR_MTE_TCF_SYNC : PR_MTE_TCF_ASYNC);
}

static void flip_mode(void)
{
	mode ^= MTECTL_MODE_SYNC ^ MTECTL_MODE_ASYNC;
}

static void prctl_same(void)
{
	must(!prctl(PR_SET_TAGGED_ADDR_CTRL, control(), 0UL, 0UL, 0UL));
}

static void prctl_other(void)
{
	flip_mode();
	prctl_same();
}

static void prctl_get(void)
{
	must(prctl(PR_GET_TAGGED_ADDR_CTRL, 0UL, 0UL, 0UL, 0UL) >= 0);
}

static void library_get(void)
{
	must(mtectl_mode_get() > 0);
}

static void library_same(void)
{
	must(!mtectl_mode_set(mode));
}

static void library_other(void)
{
	flip_mode();
	library_same();
}

static void bench_calls(void)
{
	report("prctl-changed", measure(prctl_other, 20, 100));
	report("prctl-unchanged", measure(prctl_same, 20, 100));
	report("prctl-get", measure(prctl_get, 20, 100));
	report("library-get", measure(library_get, 20, 1000));
	report("library-unchanged", measure(library_same, 20, 100));
}

static void on_signal(int signal)
{
	if (prctl(PR_SET_TAGGED_ADDR_CTRL, control(), 0UL, 0UL, 0UL))
		abort();
	sem_post(&done);
}

static void signal_each(void)
{
	pid_t process = threads[0];

	prctl_other();
	for (int i = 1; i < thread_count; i++)
		must(!tgkill(process, threads[i], SIGUSR1));
	for (int i = 1; i < thread_count; i++)
		must(!sem_wait(&done));
}

static void ptrace_each(void)
{
	unsigned long value;
	struct iovec regset = { &value, sizeof(value) };

	flip_mode();
	value = control();
	for (int i = 0; i < thread_count; i++) {
		must(!ptrace(PTRACE_SEIZE, threads[i], NULL, NULL));
		must(!ptrace(PTRACE_INTERRUPT, threads[i], NULL, NULL));
		must(waitpid(threads[i], NULL, __WALL) == threads[i]);
		must(!ptrace(PTRACE_SETREGSET, threads[i], NT_ARM_TAGGED_ADDR_CTRL, &regset));
		must(!ptrace(PTRACE_DETACH, threads[i], NULL, NULL));
	}
}

static void *sleep_forever(void *id)
{
	*(pid_t *)id = gettid();
	sem_post(&done);
	for (;;)
		pause();
	return NULL;
}

static void reap(pid_t child)
{
	int status;

	must(child > 0 && waitpid(child, &status, 0) == child && !status);
}

static void bench_threads(long count)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	pthread_attr_t small;
	pthread_t thread;
	pid_t tracer;

	must(!sigaction(SIGUSR1, &action, NULL) && !sem_init(&done, 0, 0));
	must(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN));
	threads[0] = gettid();
	for (thread_count = 1; thread_count < count; thread_count++)
		must(!pthread_create(&thread, &small, sleep_forever, &threads[thread_count]) &&
		     !sem_wait(&done));

	report("library", measure(library_other, 10, 1));
	report("signal", measure(signal_each, 2, 1));
	tracer = fork();
	if (!tracer) {
		report("ptrace", measure(ptrace_each, 2, 1));
		exit(0);
	}
	reap(tracer);
}

static void system_call(void)
{
	getppid();
}

static void page_faults(void)
{
	size_t page = getpagesize(), size = FAULT_PAGES * page;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(memory != MAP_FAILED);
	for (size_t offset = 0; offset < size; offset += page)
		memory[offset] = 1;
	munmap(memory, size);
}

static void two_switches(void)
{
	char byte = 0;

	must(write(ping[1], &byte, 1) == 1 && read(pong[0], &byte, 1) == 1);
}

static void bench_switches(void)
{
	pid_t echo;
	char byte;

	must(!pipe(ping) && !pipe(pong));
	echo = fork();
	if (!echo) {
		close(ping[1]);
		while (read(ping[0], &byte, 1) == 1)
			must(write(pong[1], &byte, 1) == 1);
		exit(0);
	}
	report("context-switch", measure(two_switches, 100, 20) / 2);
	close(ping[1]);
	reap(echo);
}

static void fork_exit(void)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	reap(child);
}

static void fork_exec(void)
{
	pid_t child = fork();

	if (!child)
		must(!execl("/bin/true", "true", NULL));
	reap(child);
}

static void bench_idle(void)
{
	report("system-call", measure(system_call, 100, 100));
	report("page-fault", measure(page_faults, 100, 1) / FAULT_PAGES);
	bench_switches();
	report("fork", measure(fork_exit, 200, 1));
	report("exec", measure(fork_exec, 100, 1));
}

int main(int argc, char **argv)
{
	long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;

	if (argc == 2 && !strcmp(argv[1], "calls"))
		bench_calls();
	else if (argc == 2 && !strcmp(argv[1], "idle"))
		bench_idle();
	else if (count >= 1 && count <= MAX_THREADS && !strcmp(argv[1], "threads"))
		bench_threads(count);
	else
		errx(2, "usage: bench-mode calls | threads N | idle");
	return 0;
}
