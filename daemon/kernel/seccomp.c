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
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "kernel/seccomp.h"
#include "uapi/mtectl.h"

#define SOMEWHERE 0x450000000000ULL
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define FD 9
#define NEARBY (MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE)
#define PLACED (NEARBY | MAP_NORESERVE)
#define SYNC_MODE (PR_TAGGED_ADDR_ENABLE | PR_MTE_TCF_SYNC | 0xfffeUL << PR_MTE_TAG_SHIFT)
#define CALL(name) #name, SYS_##name

#define STARTS (1U << HEAP_TO_START | 1U << HEAP_TO_START_BY_DEVICE)
#define RUNS (1U << HEAP_TO_RUN | STARTS)
#define EXAMINES (1U << HEAP_TO_EXAMINE | STARTS)

/* Every form of call in libmtectl/heap/. */
static const struct call {
	unsigned int needs;
	const char *name;
	int number;
	bool may_fail; /* an errno does no harm */
	uint64_t arguments[6];
} calls[] = {
	{ RUNS, CALL(mmap), false, { SOMEWHERE, 1 << 20, READ_WRITE, PLACED, -1 } },
	{ RUNS, CALL(mmap), false, { SOMEWHERE, 1 << 20, READ_WRITE | PROT_MTE, PLACED, -1 } },
	{ RUNS, CALL(mmap), true, { 0, 1 << 30, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1 } },
	{ RUNS, CALL(munmap), false, { SOMEWHERE, 1 << 20 } },
	{ RUNS, CALL(mprotect), false, { SOMEWHERE, 1 << 20, PROT_NONE } },
	{ RUNS, CALL(mprotect), false, { SOMEWHERE, 1 << 20, READ_WRITE } },
	{ RUNS, CALL(madvise), false, { SOMEWHERE, 1 << 20, MADV_DONTNEED } },
	{ RUNS, CALL(madvise), true, { SOMEWHERE, 4096, MADV_DONTDUMP } },
	{ RUNS, CALL(madvise), true, { SOMEWHERE, 4096, MADV_DODUMP } },
	{ RUNS, CALL(futex), false, { SOMEWHERE, FUTEX_WAIT_PRIVATE, 2 } },
	{ RUNS, CALL(futex), false, { SOMEWHERE, FUTEX_WAKE_PRIVATE, 1 } },
	{ RUNS, CALL(rt_sigprocmask), false, { -1, SOMEWHERE, 0, 8 } },
	{ RUNS, CALL(gettid), false, {} },
	{ RUNS, CALL(getpid), false, {} },
	{ RUNS, CALL(write), true, { 2, SOMEWHERE, 64 } },
	{ RUNS, CALL(prctl), true, { PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE } },
	{ RUNS, CALL(madvise), true, { SOMEWHERE, 1 << 20, MADV_NOHUGEPAGE } },

	{ EXAMINES, CALL(openat), false, { AT_FDCWD, SOMEWHERE, O_RDONLY | O_CLOEXEC } },
	{ EXAMINES, CALL(openat), true, { AT_FDCWD, SOMEWHERE, O_RDWR | O_CLOEXEC } },
	{ EXAMINES, CALL(fstat), false, { FD, SOMEWHERE } },
	{ EXAMINES, CALL(close), false, { FD } },
	{ EXAMINES, CALL(pread64), false, { FD, SOMEWHERE, 8, SOMEWHERE } },
	{ EXAMINES, CALL(pwrite64), false, { FD, SOMEWHERE, 4, SOMEWHERE } },
	{ EXAMINES, CALL(mmap), false, { 0, 1 << 20, PROT_READ, MAP_PRIVATE, FD } },
	{ EXAMINES, CALL(mmap), true, { SOMEWHERE, 4096, PROT_READ | PROT_EXEC, NEARBY, -1 } },
	{ EXAMINES, CALL(ioctl), true, { FD, MTECTL_IOC_SET, SOMEWHERE } },

	{ STARTS, CALL(getrandom), true, { SOMEWHERE, 8, GRND_NONBLOCK } },
	{ 1U << HEAP_TO_START, CALL(prctl), false, { PR_SET_TAGGED_ADDR_CTRL, SYNC_MODE } },
	{ 1U << HEAP_TO_START_BY_DEVICE, CALL(ioctl), false, { FD, MTECTL_IOC_SET, SOMEWHERE } },
};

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

const char *seccomp_find_obstacle(const struct sock_filter *code, size_t length,
				  enum heap_need need)
{
	for (const struct call *call = calls; call < calls + ARRAY_SIZE(calls); call++) {
		struct seccomp_data data = { .nr = call->number, .arch = AUDIT_ARCH_AARCH64 };

		memcpy(data.args, call->arguments, sizeof(data.args));
		if (call->needs & 1U << need &&
		    is_obstacle(call, seccomp_run(code, length, &data) & SECCOMP_RET_ACTION_FULL))
			return call->name;
	}
	return NULL;
}

const char *seccomp_find_named_obstacle(seccomp_judge judge, const void *filter,
					enum heap_need need)
{
	for (const struct call *call = calls; call < calls + ARRAY_SIZE(calls); call++)
		if (call->needs & 1U << need && is_obstacle(call, judge(filter, call->name)))
			return call->name;
	return NULL;
}
