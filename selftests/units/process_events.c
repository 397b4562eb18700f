// SPDX-License-Identifier: GPL-2.0-or-later
/* Process events, from the real module. The test stands in for the daemon. */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "kernel/module.h"
#include "kernel/process_events.h"
#include "program.h"
#include "units.h"

#define MAKE_EVENTS PROGRAMS "/make-events"
#define PATIENCE_MS 30000
/* How long a thread must make no progress to count as held. */
#define HELD_MS 100
#define MAX_EVENTS 4096

/* A run of make-events. */
struct run {
	int input, output;
};

static sd_event *loop;
static struct process_events *events;
static struct module *module;
static struct process_event seen[MAX_EVENTS];
static size_t seen_count, taken_count;

static void on_event(const struct process_event *event, void *data)
{
	REQUIRE(seen_count < MAX_EVENTS);
	seen[seen_count++] = *event;
}

static void set_rule(enum selector selector, const char *pattern, uint32_t mode)
{
	struct rule rule = { .selector = selector, .setting.mode = mode };
	struct policy policy = { .rules = &rule, .count = 1 };

	snprintf(rule.pattern, sizeof(rule.pattern), "%s", pattern);
	ck_assert_int_eq(process_events_set_policy(events, &policy), 0);
}

static void listen_without_rules(void)
{
	ck_assert_int_ge(sd_event_new(&loop), 0);
	ck_assert_int_eq(module_connect(&module), 0);
	ck_assert_int_eq(process_events_start(loop, on_event, NULL, &events), 0);
}

static void listen_with_rule(void)
{
	listen_without_rules();
	set_rule(SELECT_EXECUTABLE, MAKE_EVENTS, MTECTL_CHECK_SYNC);
}

static struct run spawn(const char *steps, bool as_child)
{
	int input[2], output[2];
	pid_t pid;

	ck_assert(!pipe2(input, O_CLOEXEC) && !pipe2(output, O_CLOEXEC));
	pid = fork();
	if (!pid) {
		pid_t parent = getpid();

		if (!as_child && fork())
			_exit(0);
		while (!as_child && getppid() == parent)
			sched_yield();
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		_exit(execl(MAKE_EVENTS, MAKE_EVENTS, steps, NULL));
	}
	if (!as_child)
		ck_assert_int_eq(waitpid(pid, NULL, 0), pid);
	close(input[0]);
	close(output[1]);
	return (struct run){ input[1], output[0] };
}

/* An orphan, because the listener's children are never held. */
static struct run start(const char *steps)
{
	return spawn(steps, false);
}

static bool has_output(struct run run, int timeout_ms)
{
	return poll(&(struct pollfd){ run.output, POLLIN, 0 }, 1, timeout_ms);
}

static void expect_output(struct run run, const char *text)
{
	for (char byte; *text; text++) {
		ck_assert(has_output(run, PATIENCE_MS));
		ck_assert_int_eq(read(run.output, &byte, 1), 1);
		ck_assert_int_eq(byte, *text);
	}
}

static struct process_event expect_event(enum process_event_kind kind, bool is_held)
{
	while (taken_count == seen_count)
		ck_assert_int_gt(sd_event_run(loop, PATIENCE_MS * 1000ULL), 0);
	ck_assert_int_eq(seen[taken_count].kind, kind);
	ck_assert_int_eq(!!seen[taken_count].hold, is_held);
	return seen[taken_count++];
}

static void expect_no_event(void)
{
	while (sd_event_run(loop, 0) > 0)
		continue;
	ck_assert_uint_eq(seen_count, taken_count);
}

static struct process_event expect_hold(struct run run, enum process_event_kind kind)
{
	struct process_event event = expect_event(kind, true);

	ck_assert(!has_output(run, HELD_MS));
	ck_assert_int_eq(module_release(module, event.hold), 0);
	return event;
}

static struct mtectl_state state_of(struct process_event event)
{
	struct process process = { .pid = event.pid, .inode = event.pid_inode };
	struct mtectl_state state;
	struct failure failure;

	ck_assert_int_eq(module_get(module, &process, &state, &failure), 0);
	return state;
}

static void turn_checks_on(struct process_event event)
{
	struct process process = { .pid = event.pid, .inode = event.pid_inode };
	struct mtectl_setting setting = { .mode = MTECTL_CHECK_SYNC };
	struct failure failure;

	ck_assert_int_eq(module_set(module, &process, setting, &failure), 0);
}

static int64_t now_ms(void)
{
	return clock_ns(CLOCK_MONOTONIC) / 1000000;
}

UNIT(a_start_is_held_at_each_step)
{
	struct run run;

	listen_with_rule();
	run = start("fplpcp");
	ck_assert_uint_eq(state_of(expect_hold(run, PROCESS_EVENT_EXEC)).threads, 1);
	/* A call that installs nothing is no event. */
	expect_output(run, "f");
	expect_hold(run, PROCESS_EVENT_FILTER);
	expect_output(run, "p");
	expect_hold(run, PROCESS_EVENT_LOAD);
	/* After the start, a filter counts only with the tagged address ABI. */
	expect_output(run, "lpc");
	ck_assert_uint_eq(state_of(expect_hold(run, PROCESS_EVENT_FILTER)).mode, MTECTL_CHECK_SYNC);
	expect_output(run, "p");
	expect_no_event();
}

UNIT(only_rules_that_protect_hold_an_exec)
{
	listen_with_rule();
	/* The listener's own children are exempt. */
	expect_output(spawn("-", true), "-");
	set_rule(SELECT_EXECUTABLE, "/usr/bin/another", MTECTL_CHECK_SYNC);
	expect_output(start("-"), "-");
	set_rule(SELECT_EXECUTABLE, MAKE_EVENTS, MTECTL_CHECK_OFF);
	expect_output(start("-"), "-");
	ck_assert_int_eq(process_events_set_policy(events, &(struct policy){}), 0);
	expect_output(start("-"), "-");
	expect_no_event();
	ck_assert_int_eq(module_listen(module, 0), -EBUSY);
}

static void move(pid_t pid, const char *path)
{
	int fd = open(path, O_WRONLY);

	ck_assert_int_gt(dprintf(fd, "%d", pid), 0);
	close(fd);
}

UNIT(a_move_is_reported_without_a_hold)
{
	struct run run;
	pid_t pid;

	listen_without_rules();
	run = start("l");
	pid = expect_hold(run, PROCESS_EVENT_LOAD).pid;
	set_rule(SELECT_CGROUP, "/event-units", MTECTL_CHECK_SYNC);
	ck_assert(!mkdir("/sys/fs/cgroup/event-units", 0755));
	move(pid, "/sys/fs/cgroup/event-units/cgroup.procs");
	move(pid, "/sys/fs/cgroup/cgroup.procs");
	ck_assert(!rmdir("/sys/fs/cgroup/event-units"));
	ck_assert_int_eq(expect_event(PROCESS_EVENT_MOVED, false).pid, pid);
	expect_no_event();
}

UNIT(a_synchronised_filter_holds_every_thread)
{
	struct process_event event;
	struct run run;

	listen_without_rules();
	run = start("cts");
	expect_output(run, "ct");
	event = expect_event(PROCESS_EVENT_FILTER, true);
	ck_assert_int_eq(write(run.input, "\n", 1), 1);
	ck_assert(!has_output(run, HELD_MS));
	ck_assert_int_eq(module_release(module, event.hold), 0);
	ck_assert(has_output(run, PATIENCE_MS));
}

UNIT(an_exec_and_its_first_load_share_the_time_out)
{
	struct process_event exec, load;
	struct run run;
	uint64_t missed;
	int64_t began;

	listen_with_rule();
	missed = process_events_count_missed(events);
	run = start("tl");
	exec = expect_event(PROCESS_EVENT_EXEC, true);
	began = now_ms();
	turn_checks_on(exec);
	ck_assert(!has_output(run, MTECTL_EVENT_TIMEOUT_MS / 2));
	ck_assert_int_eq(module_release(module, exec.hold), 0);
	load = expect_event(PROCESS_EVENT_LOAD, true);
	expect_output(run, "tl");
	ck_assert_int_lt(now_ms() - began, MTECTL_EVENT_TIMEOUT_MS * 14 / 10);

	ck_assert_int_eq(module_release(module, load.hold), -ENOENT);
	expect_event(PROCESS_EVENT_LOAD, false);
	ck_assert_uint_eq(process_events_count_missed(events), missed + 1);
	ck_assert_uint_eq(state_of(load).threads, 2);
	ck_assert_uint_eq(state_of(load).mode, MTECTL_CHECK_OFF);
	ck_assert_uint_eq(state_of(load).flags, MTECTL_STATE_TAGGED_ADDR | MTECTL_STATE_UNANSWERED);
}

UNIT(holds_end_with_the_listener)
{
	struct process_event load;
	struct run run;
	int64_t began;

	listen_without_rules();
	run = start("cl");
	load = expect_event(PROCESS_EVENT_LOAD, true);
	began = now_ms();
	process_events_stop(events);
	expect_output(run, "cl");
	ck_assert_int_lt(now_ms() - began, MTECTL_EVENT_TIMEOUT_MS / 2);
	ck_assert_uint_eq(state_of(load).mode, MTECTL_CHECK_OFF);
}

UNIT(a_load_without_a_listener_ends_checks_until_the_next_setting)
{
	struct process_event self;
	struct process process;
	struct failure failure;

	ck_assert(!module_connect(&module) && !process_open(getpid(), &process, &failure));
	self = (struct process_event){ .pid = process.pid, .pid_inode = process.inode };
	turn_checks_on(self);
	ck_assert(mmap(NULL, 4096, PROT_NONE, MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
	ck_assert_uint_eq(state_of(self).mode, MTECTL_CHECK_SYNC);
	ck_assert(syscall(SYS_mmap, NULL, 4096, PROT_NONE, MAP_ANONYMOUS, MTECTL_LOAD_FD, 0) < 0);
	ck_assert_uint_eq(state_of(self).mode, MTECTL_CHECK_OFF);
	turn_checks_on(self);
	ck_assert_uint_eq(state_of(self).flags, MTECTL_STATE_TAGGED_ADDR);
}

/* The loop does not run, as if the daemon were stopped. Only the first call waits for it. */
UNIT(a_user_who_fills_a_ring_does_not_crowd_out_root)
{
	struct run run;
	size_t place = 0;

	listen_without_rules();
	expect_output(start("uL"), "uL");
	run = start("-l");
	expect_output(run, "-");
	ck_assert(!has_output(run, HELD_MS));

	while (sd_event_run(loop, 0) > 0)
		continue;
	while (place < seen_count && !seen[place].hold)
		place++;
	ck_assert_uint_lt(place, 40);
	while (seen[taken_count].kind != PROCESS_EVENT_LOST)
		ck_assert_uint_lt(++taken_count, seen_count);
}
