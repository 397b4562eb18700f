// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds out whether a seccomp filter would let the heap work, by running it here. */
#include <linux/audit.h>
#include <linux/futex.h>
#include <linux/prctl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "cleanup.h"
#include "seccomp.h"

#define SOMEWHERE 0x450000000000ULL
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define PLACED (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE)
#define CALL(name) #name, SYS_##name

struct call {
	const char *name;
	int number;
	bool may_fail; /* an errno does no harm */
	uint64_t arguments[6];
};

/* Every form of call in libmtectl/heap/os.c. */
static const struct call heap_calls[] = {
	{ CALL(mmap), false, { SOMEWHERE, 1 << 20, READ_WRITE, PLACED, -1 } },
	{ CALL(mmap), false, { SOMEWHERE, 1 << 20, READ_WRITE | PROT_MTE, PLACED, -1 } },
	{ CALL(mmap), true, { 0, 1 << 30, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1 } },
	{ CALL(munmap), false, { SOMEWHERE, 1 << 20 } },
	{ CALL(mprotect), false, { SOMEWHERE, 1 << 20, PROT_NONE } },
	{ CALL(mprotect), false, { SOMEWHERE, 1 << 20, READ_WRITE } },
	{ CALL(madvise), false, { SOMEWHERE, 1 << 20, MADV_DONTNEED } },
	{ CALL(madvise), true, { SOMEWHERE, 4096, MADV_DONTDUMP } },
	{ CALL(madvise), true, { SOMEWHERE, 4096, MADV_DODUMP } },
	{ CALL(futex), false, { SOMEWHERE, FUTEX_WAIT_PRIVATE, 2 } },
	{ CALL(futex), false, { SOMEWHERE, FUTEX_WAKE_PRIVATE, 1 } },
	{ CALL(rt_sigprocmask), false, { -1, SOMEWHERE, 0, 8 } },
	{ CALL(gettid), false, {} },
	{ CALL(getpid), false, {} },
	{ CALL(write), true, { 2, SOMEWHERE, 64 } },
	{ CALL(prctl), true, { PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE } },
};

/* What the preloaded heap adds, to start and to examine and patch the program's libraries. */
static const struct call preload_calls[] = {
	{ CALL(getrandom), true, {} }, { CALL(openat), false, {} },  { CALL(fstat), false, {} },
	{ CALL(close), false, {} },    { CALL(pread64), false, {} }, { CALL(pwrite64), false, {} },
	{ CALL(ioctl), true, {} },
};

/* It sets the mode by one of these. */
static const struct call prctl_calls[] = { { CALL(prctl), false, {} } };
static const struct call device_calls[] = { { CALL(ioctl), false, {} } };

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

static bool is_obstacle(const struct call *call, uint32_t action)
{
	return action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG &&
	       !(action == SECCOMP_RET_ERRNO && call->may_fail);
}

const char *seccomp_find_obstacle(const struct sock_filter *code, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(heap_calls); i++) {
		struct seccomp_data call = { .nr = heap_calls[i].number,
					     .arch = AUDIT_ARCH_AARCH64 };
		uint32_t action;

		memcpy(call.args, heap_calls[i].arguments, sizeof(call.args));
		action = seccomp_run(code, length, &call) & SECCOMP_RET_ACTION_FULL;
		if (is_obstacle(&heap_calls[i], action))
			return heap_calls[i].name;
	}
	return NULL;
}

static const char *find_by_name(const struct call *calls, size_t count, seccomp_judge judge,
				const void *filter)
{
	for (size_t i = 0; i < count; i++)
		if (is_obstacle(&calls[i], judge(filter, calls[i].name)))
			return calls[i].name;
	return NULL;
}

const char *seccomp_find_preload_obstacle(seccomp_judge judge, const void *filter, bool by_device)
{
#define FIND(calls) find_by_name(calls, ARRAY_SIZE(calls), judge, filter)
	const char *obstacle = FIND(heap_calls) ?: FIND(preload_calls);

	return obstacle ?: by_device ? FIND(device_calls) : FIND(prctl_calls);
}
