// SPDX-License-Identifier: GPL-2.0-or-later
/* The netlink interface of the real module. */
#include <linux/capability.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "kernel/module.h"
#include "program.h"
#include "units.h"

static const struct mtectl_setting sync_mode = { .mode = MTECTL_CHECK_SYNC };
static struct failure failure;

static struct module *connected(void)
{
	struct module *module;

	ck_assert_int_eq(module_connect(&module), 0);
	return module;
}

static struct process opened(pid_t pid)
{
	struct process process;

	ck_assert_int_eq(process_open(pid, &process, &failure), 0);
	return process;
}

/* @wanted is 0 for any pid. */
static pid_t start_sleeper(pid_t wanted)
{
	struct clone_args arguments = { .exit_signal = SIGCHLD,
					.set_tid = wanted ? (uintptr_t)&wanted : 0,
					.set_tid_size = !!wanted };
	pid_t pid = (pid_t)syscall(SYS_clone3, &arguments, sizeof(arguments));

	if (pid == 0)
		_exit(pause());
	ck_assert_int_gt(pid, 0);
	return pid;
}

static uint32_t mode_of(const struct process *process)
{
	struct mtectl_state state;

	ck_assert_int_eq(module_get(connected(), process, &state, &failure), 0);
	return state.mode;
}

UNIT(a_reused_pid_is_another_process)
{
	struct process old = opened(start_sleeper(0)), new;

	kill(old.pid, SIGKILL);
	wait(NULL);
	new = opened(start_sleeper(old.pid));
	ck_assert_int_eq(new.pid, old.pid);
	ck_assert_int_eq(module_set(connected(), &old, sync_mode, &failure), -ESRCH);
	ck_assert_uint_eq(mode_of(&new), MTECTL_CHECK_OFF);
	ck_assert_int_eq(module_set(connected(), &new, sync_mode, &failure), 0);
	ck_assert_uint_eq(mode_of(&new), MTECTL_CHECK_SYNC);
}

static void check_denied_without(unsigned int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct all[2], fewer[2];
	struct process self = opened(getpid());

	ck_assert(!syscall(SYS_capget, &header, all) && !syscall(SYS_capget, &header, fewer));
	fewer[0].effective &= ~(1U << capability);
	ck_assert(!syscall(SYS_capset, &header, fewer));
	ck_assert_int_eq(module_set(connected(), &self, sync_mode, &failure), -EPERM);
	ck_assert(!syscall(SYS_capset, &header, all));
	ck_assert_uint_eq(mode_of(&self), MTECTL_CHECK_OFF);
}

UNIT(both_capabilities_are_needed)
{
	check_denied_without(CAP_NET_ADMIN);
	check_denied_without(CAP_SYS_PTRACE);
}

UNIT(capabilities_in_a_user_namespace_do_not_count)
{
	struct process self = opened(getpid());

	ck_assert(!unshare(CLONE_NEWUSER | CLONE_NEWNET));
	ck_assert_int_eq(module_set(connected(), &self, sync_mode, &failure), -EPERM);
}

UNIT(unknown_settings_are_refused_with_a_reason)
{
	struct process self = opened(getpid());

	ck_assert_int_eq(
		module_set(connected(), &self, (struct mtectl_setting){ .mode = 4 }, &failure),
		-EINVAL);
	ck_assert_ptr_nonnull(strstr(failure.text, "unknown mode"));
	ck_assert_int_eq(
		module_set(connected(), &self, (struct mtectl_setting){ .flags = 64 }, &failure),
		-EINVAL);
	ck_assert_ptr_nonnull(strstr(failure.text, "unknown flag"));
}

UNIT(a_failed_injection_leaves_nothing)
{
	uint32_t *words = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct injection injection = {
		.mappings = { { 0x300000000000, 65536, 0, -1, PROT_READ },
			      { (uint64_t)words, 1, 0, -1, PROT_READ } },
		.patches = { { (uint64_t)&words[0], 0, 7 }, { (uint64_t)&words[1], 1, 8 } },
		.mapping_count = 2,
		.patch_count = 2,
	};
	struct process self = opened(getpid());

	ck_assert_int_eq(module_inject(connected(), &self, &sync_mode, &injection, &failure),
			 -EEXIST);
	injection.mapping_count = 1;
	ck_assert_int_eq(module_inject(connected(), &self, &sync_mode, &injection, &failure),
			 -ESTALE);
	ck_assert_int_eq(msync((void *)0x300000000000, 1, MS_ASYNC), -1);
	ck_assert_uint_eq(words[0], 0);
	ck_assert_uint_eq(mode_of(&self), MTECTL_CHECK_OFF);
}
