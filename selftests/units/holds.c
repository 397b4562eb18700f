// SPDX-License-Identifier: GPL-2.0-or-later
/* The scheduling of holds. The work that is done for each is replaced, so that it can hang or fail. */
#include <semaphore.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/timestamp.h"
#include "enforce/enforce.h"
#include "enforce/holds.h"
#include "units.h"

#define HUNG_PROCESSES 8
#define NO_SUCH_HOLD UINT64_MAX

static sd_event *loop;
static struct holds *holds;
static sem_t wake_up;
static unsigned int refreshed, failures;
static int refresh_result;

int enforce_at_exec(const struct process *process)
{
	return sem_wait(&wake_up);
}

int enforce_refresh(const struct process *process)
{
	__atomic_fetch_add(&refreshed, 1, __ATOMIC_SEQ_CST);
	return refresh_result;
}

static void on_failure(const struct process_event *event, void *data)
{
	failures++;
}

static void set_up(void)
{
	struct job_queues *jobs;

	ck_assert_int_eq(sem_init(&wake_up, false, 0), 0);
	ck_assert_int_ge(sd_event_new(&loop), 0);
	ck_assert_int_eq(job_queues_new(loop, &jobs), 0);
	ck_assert_int_eq(holds_new(loop, jobs, on_failure, NULL, &holds), 0);
}

/* The child lives until the unit ends. */
static struct process_event event_of_child(enum process_event_kind kind)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;
	struct failure failure;
	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
		for (;;)
			pause();
	}
	ck_assert_int_eq(process_open(child, &process, &failure), 0);
	return (struct process_event){ kind, child, process.inode, NO_SUCH_HOLD };
}

/* Fails if nothing is left that could happen. */
static void turn(void)
{
	ck_assert_int_gt(sd_event_run(loop, 10 * USEC_PER_SEC), 0);
}

static void run_to_end(void)
{
	while (holds_are_pending(holds))
		turn();
}

UNIT(a_hold_does_not_wait_for_hung_ones)
{
	struct process_event hung[HUNG_PROCESSES], load = event_of_child(PROCESS_EVENT_LOAD);

	for (size_t i = 0; i < ARRAY_SIZE(hung); i++)
		hung[i] = event_of_child(PROCESS_EVENT_EXEC);
	set_up();
	for (size_t i = 0; i < ARRAY_SIZE(hung); i++)
		holds_add(holds, &hung[i]);
	holds_add(holds, &load);
	while (!__atomic_load_n(&refreshed, __ATOMIC_SEQ_CST))
		turn();

	for (size_t i = 0; i < ARRAY_SIZE(hung); i++)
		sem_post(&wake_up);
	run_to_end();
}

UNIT(only_a_failure_that_can_pass_is_tried_again)
{
	static const int results[] = { 0, -ENOEXEC, -ESRCH, -EAGAIN };
	struct process_event load = event_of_child(PROCESS_EVENT_LOAD);

	set_up();
	for (size_t i = 0; i < ARRAY_SIZE(results); i++) {
		refresh_result = results[i];
		holds_add(holds, &load);
		run_to_end();
		ck_assert_uint_eq(refreshed, i + 1);
		ck_assert_uint_eq(failures, results[i] == -EAGAIN);
	}
}
