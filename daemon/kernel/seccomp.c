// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds out whether a seccomp filter would let the heap work, by running it here. */
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/futex.h>
#include <linux/prctl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "kernel/seccomp.h"
#include "uapi/mtectl.h"

#define ANY_CALL(name)
#define FORM(name, callers, may_fail, ...) \
	{ #name, SYS_##name, callers, may_fail, { __VA_ARGS__ } },

static const struct call {
	const char *name;
	int number;
	unsigned int callers;
	bool may_fail;
	uint64_t arguments[6];
} calls[] = { HEAP_SYSTEM_CALLS(ANY_CALL, FORM) };

struct machine {
	uint32_t a, x, memory[BPF_MEMWORDS];
};

static bool load(const struct machine *machine, struct sock_filter instruction,
		 const struct seccomp_data *call, uint32_t *value)
{
	uint32_t k = instruction.k;

	if (BPF_MODE(instruction.code) == BPF_IMM)
		*value = k;
	else if (BPF_MODE(instruction.code) == BPF_LEN)
		*value = sizeof(*call);
	else if (BPF_MODE(instruction.code) == BPF_MEM && k < BPF_MEMWORDS)
		*value = machine->memory[k];
	else if (BPF_MODE(instruction.code) == BPF_ABS && k <= sizeof(*call) - sizeof(*value))
		memcpy(value, (const char *)call + k, sizeof(*value));
	else
		return false;
	return true;
}

static bool calculate(unsigned int operation, uint32_t *a, uint32_t operand)
{
	switch (operation) {
	case BPF_ADD:
		*a += operand;
		return true;
	case BPF_SUB:
		*a -= operand;
		return true;
	case BPF_MUL:
		*a *= operand;
		return true;
	case BPF_DIV:
		*a /= operand ?: 1;
		return operand;
	case BPF_AND:
		*a &= operand;
		return true;
	case BPF_OR:
		*a |= operand;
		return true;
	case BPF_XOR:
		*a ^= operand;
		return true;
	case BPF_LSH:
		*a <<= operand % 32;
		return true;
	case BPF_RSH:
		*a >>= operand % 32;
		return true;
	case BPF_NEG:
		*a = -*a;
		return true;
	default:
		return false;
	}
}

static uint32_t jump_distance(struct sock_filter instruction, uint32_t a, uint32_t operand)
{
	unsigned int test = BPF_OP(instruction.code);

	if (test == BPF_JA)
		return instruction.k;
	if ((test == BPF_JEQ && a == operand) || (test == BPF_JGT && a > operand) ||
	    (test == BPF_JGE && a >= operand) || (test == BPF_JSET && a & operand))
		return instruction.jt;
	return instruction.jf;
}

uint32_t seccomp_run(const struct sock_filter *code, size_t length, const struct seccomp_data *call)
{
	struct machine machine = {};
	bool valid = true;

	for (size_t pc = 0; pc < length && valid; pc++) {
		struct sock_filter now = code[pc];
		uint32_t operand = BPF_SRC(now.code) == BPF_X ? machine.x : now.k;

		switch (BPF_CLASS(now.code)) {
		case BPF_LD:
			valid = load(&machine, now, call, &machine.a);
			break;
		case BPF_LDX:
			valid = load(&machine, now, call, &machine.x);
			break;
		case BPF_ST:
			machine.memory[now.k % BPF_MEMWORDS] = machine.a;
			break;
		case BPF_STX:
			machine.memory[now.k % BPF_MEMWORDS] = machine.x;
			break;
		case BPF_ALU:
			valid = calculate(BPF_OP(now.code), &machine.a, operand);
			break;
		case BPF_JMP:
			pc += jump_distance(now, machine.a, operand);
			break;
		case BPF_RET:
			return BPF_RVAL(now.code) == BPF_A ? machine.a : now.k;
		default:
			if (BPF_MISCOP(now.code) == BPF_TAX)
				machine.x = machine.a;
			else
				machine.a = machine.x;
		}
	}
	return SECCOMP_RET_KILL_PROCESS;
}

static bool is_forbidden(const struct call *call, uint32_t action)
{
	return action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG &&
	       !(action == SECCOMP_RET_ERRNO && call->may_fail);
}

const char *seccomp_find_forbidden_call(const struct sock_filter *code, size_t length,
					unsigned int caller)
{
	const struct seccomp_data lock = { .nr = SYS_mlock, .arch = AUDIT_ARCH_AARCH64 };

	if (seccomp_run(code, length, &lock) == SECCOMP_RET_ALLOW)
		caller |= BY_UNDOING_MLOCK;
	for (const struct call *call = calls; call < calls + ARRAY_SIZE(calls); call++) {
		struct seccomp_data data = { .nr = call->number, .arch = AUDIT_ARCH_AARCH64 };

		memcpy(data.args, call->arguments, sizeof(data.args));
		if (call->callers & caller &&
		    is_forbidden(call, seccomp_run(code, length, &data) & SECCOMP_RET_ACTION_FULL))
			return call->name;
	}
	return NULL;
}
