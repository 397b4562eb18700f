// SPDX-License-Identifier: GPL-2.0-or-later
/* Units for the daemon's evaluation of a process's seccomp filters. */
#include <errno.h>
#include <linux/audit.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "kernel/seccomp.h"
#include "program.h"
#include "units.h"

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define RANDOM_STEPS 24

static const char *forbidden(int number, uint32_t action)
{
	struct sock_filter code[] = { LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 1),
				      RETURN(action), RETURN(SECCOMP_RET_ALLOW) };

	return seccomp_find_forbidden_call(code, ARRAY_SIZE(code), BY_RUNNING);
}

UNIT(only_what_the_heap_needs_counts)
{
	struct sock_filter no_tags[] = { LOAD(args[2]),
					 BPF_JUMP(BPF_JMP | BPF_JSET, PROT_MTE, 0, 1),
					 RETURN(SECCOMP_RET_TRAP), RETURN(SECCOMP_RET_ALLOW) };

	ck_assert_pstr_eq(forbidden(SYS_mprotect, SECCOMP_RET_KILL_THREAD), "mprotect");
	ck_assert_pstr_eq(forbidden(SYS_mprotect, SECCOMP_RET_ERRNO | EPERM), "mprotect");
	ck_assert_pstr_eq(forbidden(SYS_write, SECCOMP_RET_KILL_PROCESS), "write");
	ck_assert_pstr_eq(forbidden(SYS_write, SECCOMP_RET_ERRNO | EPERM), NULL);
	ck_assert_pstr_eq(forbidden(SYS_mprotect, SECCOMP_RET_LOG), NULL);
	ck_assert_pstr_eq(forbidden(SYS_openat, SECCOMP_RET_KILL_PROCESS), NULL);
	ck_assert_pstr_eq(seccomp_find_forbidden_call(no_tags, ARRAY_SIZE(no_tags), BY_RUNNING),
			  "mmap");
}

static struct sock_filter random_step(uint64_t *seed)
{
	static const uint16_t codes[] = {
		BPF_ALU | BPF_ADD,	   BPF_ALU | BPF_SUB | BPF_X, BPF_ALU | BPF_MUL,
		BPF_ALU | BPF_DIV,	   BPF_ALU | BPF_OR,	      BPF_ALU | BPF_XOR | BPF_X,
		BPF_ALU | BPF_LSH,	   BPF_ALU | BPF_RSH,	      BPF_ALU | BPF_NEG,
		BPF_JMP | BPF_JGT | BPF_X, BPF_JMP | BPF_JGE,	      BPF_JMP | BPF_JSET,
		BPF_MISC | BPF_TAX,	   BPF_MISC | BPF_TXA,	      BPF_LDX | BPF_IMM,
	};

	return (struct sock_filter){ codes[next_random(seed) % ARRAY_SIZE(codes)],
				     next_random(seed) % 2, next_random(seed) % 2,
				     1 + next_random(seed) % 31 };
}

/* Each filter makes getppid() fail with an errno that it has computed from an argument. */
UNIT(filters_give_what_the_kernel_says)
{
	static const struct sock_filter end[] = { BPF_STMT(BPF_ST, 3),
						  BPF_STMT(BPF_ALU | BPF_AND, 0x7e),
						  BPF_STMT(BPF_ALU | BPF_OR, SECCOMP_RET_ERRNO | 1),
						  BPF_STMT(BPF_RET | BPF_A, 0) };

	for (uint64_t round = 0; round < 40; round++) {
		struct sock_filter code[4 + RANDOM_STEPS + ARRAY_SIZE(end)] = {
			LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getppid, 1, 0),
			RETURN(SECCOMP_RET_ALLOW), LOAD(args[0])
		};
		uint64_t seed = round;
		struct seccomp_data call = {
			SYS_getppid, AUDIT_ARCH_AARCH64, 0, { next_random(&seed) }
		};
		int status;

		for (size_t i = 0; i < RANDOM_STEPS + ARRAY_SIZE(end); i++)
			code[4 + i] = i < RANDOM_STEPS ? random_step(&seed) : end[i - RANDOM_STEPS];
		if (fork() == 0) {
			REQUIRE(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
				       &(struct sock_fprog){ ARRAY_SIZE(code), code }));
			syscall(SYS_getppid, call.args[0]);
			_exit(errno);
		}
		wait(&status);
		ck_assert_uint_eq(seccomp_run(code, ARRAY_SIZE(code), &call),
				  SECCOMP_RET_ERRNO | WEXITSTATUS(status));
	}
}
