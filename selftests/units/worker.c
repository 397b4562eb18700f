// SPDX-License-Identifier: GPL-2.0-or-later
/* What a worker can do, and what it is given. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "process/worker.h"
#include "units.h"

enum attempt {
	READ_PUBLIC,
	READ_PRIVATE,
	WRITE,
	USE_STDERR,
	SOCKET,
	SIGNAL,
	FORK,
	HOARD,
	ATTEMPTS
};

static void try_everything(const struct target *target, const void *input, void *result)
{
	bool *worked = result;

	worked[USE_STDERR] = fcntl(STDERR_FILENO, F_GETFD) >= 0;
	worked[READ_PUBLIC] = open("/etc/passwd", O_RDONLY) >= 0;
	worked[READ_PRIVATE] = open("/var/lib/mtectl", O_RDONLY) >= 0;
	worked[WRITE] = open("/dev/null", O_WRONLY) >= 0;
	worked[SOCKET] = socket(AF_UNIX, SOCK_STREAM, 0) >= 0;
	worked[SIGNAL] = !kill(0, 0);
	worked[FORK] = fork() >= 0;
	worked[HOARD] = mmap(NULL, 5ULL << 30, PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}

WORKER_JOB(try_everything_job, .run = try_everything);

UNIT(workers_can_only_read_public_files)
{
	bool worked[ATTEMPTS];

	ck_assert_int_eq(
		worker_call(&try_everything_job, &TARGET_NONE, NULL, 0, worked, sizeof(worked)), 0);
	for (int i = 0; i < ATTEMPTS; i++)
		ck_assert_msg(worked[i] == (i == READ_PUBLIC), "attempt %d gave %d", i, worked[i]);
}

static void never_end(const struct target *target, const void *input, void *result)
{
	signal(SIGALRM, SIG_IGN);
	for (;;)
		alarm(0);
}

WORKER_JOB(never_end_job, .run = never_end, .seconds = 1);

UNIT(workers_cannot_outstay_their_time)
{
	char result;

	signal(SIGALRM, SIG_IGN);
	ck_assert_int_eq(worker_call(&never_end_job, &TARGET_NONE, NULL, 0, &result, 1),
			 -ETIMEDOUT);
}

static void crash(const struct target *target, const void *input, void *result)
{
	__builtin_trap();
}

WORKER_JOB(crash_job, .run = crash);

UNIT(a_crash_of_a_worker_is_an_error)
{
	char result;

	ck_assert_int_eq(worker_call(&crash_job, &TARGET_NONE, NULL, 0, &result, 1), -EBADMSG);
}

static volatile int secret;

struct inheritance {
	int secret, open_fds, earlier_calls;
	bool has_environment;
};

static void take_stock(const struct target *target, const void *input, void *result)
{
	struct inheritance *found = result;
	static int calls;

	*found = (struct inheritance){ secret, 0, calls++, environ && *environ };
	for (int fd = 0; fd < 1024; fd++)
		found->open_fds += fcntl(fd, F_GETFD) >= 0;
}

WORKER_JOB(take_stock_job, .run = take_stock, .seconds = 200);

UNIT(workers_inherit_nothing)
{
	__autoclose int fd = open("/etc/passwd", O_RDONLY);
	struct inheritance found;

	secret = 1;
	ck_assert_int_ge(fd, 0);
	ck_assert_int_eq(worker_call(&take_stock_job, &TARGET_NONE, NULL, 0, &found, sizeof(found)),
			 0);
	ck_assert_int_eq(found.secret, 0);
	ck_assert_int_eq(found.open_fds, 1);
	ck_assert(!found.has_environment);
}

UNIT(a_kept_worker_keeps_no_descriptor_of_an_earlier_target)
{
	__cleanup(target_close) struct target target = TARGET_NONE;
	__cleanup(worker_stop) struct worker worker = {};
	struct inheritance found;

	target.memory = open("/etc/passwd", O_RDONLY);
	for (int call = 0; call < 3; call++) {
		ck_assert_int_eq(worker_run(&worker, &take_stock_job, &target, NULL, 0, &found,
					    sizeof(found)),
				 0);
		ck_assert_int_eq(found.earlier_calls, call);
		ck_assert_int_eq(found.open_fds, 2);
	}
}

/* More than one message can carry. */
#define MANY_OBJECTS 600

static void describe_target(const struct target *target, const void *address, void *text)
{
	const struct object *object = target_object_at(target, *(const uint64_t *)address);
	char word[5] = {};
	size_t readable = 0;

	for (size_t i = 0; i < target->object_count; i++)
		readable += pread(target->objects[i].fd, word, 4, 0) == 4;
	if (object && target_read(target, *(const uint64_t *)address, word, 4))
		sprintf(text, "%s %s %zu", basename(object->code->name), word, readable);
}

WORKER_JOB(describe_target_job, .run = describe_target, .returns_text = true);

UNIT(workers_get_the_whole_target)
{
	__cleanup(process_close) struct process self = PROCESS_NONE;
	__cleanup(target_close) struct target target = TARGET_NONE;
	uint64_t address = (uint64_t)"word";
	struct failure failure;
	char text[100];

	ck_assert_int_eq(process_open(getpid(), &self, &failure), 0);
	ck_assert_int_eq(target_open(&self, O_RDONLY, &target), 0);
	ck_assert_int_eq(target_open_objects(&target, &self), 0);
	while (target.object_count < MANY_OBJECTS)
		target.objects[target.object_count++] =
			(struct object){ target.objects[0].code, dup(target.objects[0].fd) };
	ck_assert_int_eq(worker_call(&describe_target_job, &target, &address, sizeof(address), text,
				     sizeof(text)),
			 0);
	ck_assert_str_eq(text, "daemon-units word " STRINGIFY(MANY_OBJECTS));
}
