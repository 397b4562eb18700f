// SPDX-License-Identifier: MIT
/*
 *   function:  paciasp            veneer:    autiasp
 *              b veneer                      adr xN, originals
 *                                            jump to the hook
 *   rest:      ...                original:  paciasp
 *                                            the replaced instruction
 *                                            b rest
 *
 * A first instruction that is a BTI landing pad has to stay, so the second one
 * is replaced. Jumps into the function are direct, which BTI does not check.
 */
#include <errno.h>
#include <stdbool.h>

#include "inspect/veneer.h"

#define B 0x14000000U
#define BR_X16 0xd61f0200U
#define RET 0xd65f03c0U
#define MOVZ 0xd2800000U
#define MOVK 0xf2800000U
#define ADR 0x10000000U
#define LDR_LITERAL 0x58000000U
#define PACIASP 0xd503233fU
#define PACIBSP 0xd503237fU
#define PAC_TO_AUT 0x80U
#define ARGUMENT_REGISTERS 8
#define BRANCH_REACH (1LL << 27)

struct assembler {
	struct veneer *veneer;
	uint64_t address;
	unsigned int used;
	int err;
};

static bool matches(uint32_t instruction, uint32_t mask, uint32_t value)
{
	return (instruction & mask) == value;
}

static int64_t signed_field(uint32_t instruction, unsigned int shift, unsigned int bits)
{
	int64_t sign = 1LL << (bits - 1);

	return ((instruction >> shift & (2 * sign - 1)) ^ sign) - sign;
}

static uint64_t here(const struct assembler *assembler)
{
	return assembler->address + assembler->used * sizeof(uint32_t);
}

static void emit(struct assembler *assembler, uint32_t instruction)
{
	assembler->veneer->code[assembler->used++] = instruction;
}

static bool reaches(uint64_t from, uint64_t to)
{
	return to - from + BRANCH_REACH < 2 * BRANCH_REACH;
}

static uint32_t branch(struct assembler *assembler, uint64_t from, uint64_t to)
{
	int64_t distance = (int64_t)(to - from);

	if (!reaches(from, to))
		assembler->err = -ERANGE;
	return B | (uint32_t)(distance / 4 & 0x3ffffff);
}

static void emit_branch(struct assembler *assembler, uint64_t to)
{
	emit(assembler, branch(assembler, here(assembler), to));
}

static void emit_constant(struct assembler *assembler, unsigned int reg, uint64_t value)
{
	emit(assembler, MOVZ | (uint32_t)(value & 0xffff) << 5 | reg);
	for (unsigned int part = 1; part < 4; part++)
		if (value >> part * 16 & 0xffff)
			emit(assembler, MOVK | part << 21 |
						(uint32_t)(value >> part * 16 & 0xffff) << 5 | reg);
}

/* A conditional branch reaches at most 1 MiB, so it hops to one that reaches further. */
static void emit_conditional(struct assembler *assembler, uint32_t instruction, uint64_t pc,
			     unsigned int bits)
{
	emit(assembler, (instruction & ~(((1U << bits) - 1) << 5)) | 2 << 5);
	emit_branch(assembler, pc + 4);
	emit_branch(assembler, pc + signed_field(instruction, 5, bits) * 4);
}

/* Emits what has the effect that @instruction had at @pc, and carries on after it. */
static void emit_moved(struct assembler *assembler, uint32_t instruction, uint64_t pc)
{
	if (matches(instruction, 0xfc000000, B)) {
		emit_branch(assembler, pc + signed_field(instruction, 0, 26) * 4);
	} else if (matches(instruction, 0xff000000, 0x54000000) || /* b.cond */
		   matches(instruction, 0x7e000000, 0x34000000)) { /* cbz, cbnz */
		emit_conditional(assembler, instruction, pc, 19);
	} else if (matches(instruction, 0x7e000000, 0x36000000)) { /* tbz, tbnz */
		emit_conditional(assembler, instruction, pc, 14);
	} else if (matches(instruction, 0x1f000000, 0x10000000)) { /* adr, adrp */
		int64_t offset = signed_field(instruction, 5, 19) * 4 + (instruction >> 29 & 3);

		emit_constant(assembler, instruction & 31,
			      instruction >> 31 ? (pc & ~0xfffULL) + offset * 4096 : pc + offset);
		emit_branch(assembler, pc + 4);
	} else if (instruction == RET) {
		emit(assembler, instruction);
	} else if (instruction_is_breakpoint(instruction)) {
		assembler->err = -EBUSY;
	} else if (matches(instruction, 0x3b000000, 0x18000000) ||	   /* load from a literal */
		   matches(instruction, 0x1c000000, 0x14000000) !=	   /* other branches */
			   matches(instruction, 0xfe000000, 0xd4000000)) { /* but svc and hints */
		assembler->err = -ENOEXEC;
	} else {
		emit(assembler, instruction);
		emit_branch(assembler, pc + 4);
	}
}

int veneer_build(const struct function_entry *function, uint64_t address, uint64_t originals,
		 const struct heap_hook *hook, struct veneer *veneer)
{
	struct assembler assembler = { .veneer = veneer, .address = address };
	uint32_t first = function->code[0];
	bool signs = first == PACIASP || first == PACIBSP;
	bool lands = signs || matches(first, 0xffffff3f, 0xd503241f); /* bti */
	uint64_t pc = function->address + lands * sizeof(first);

	if (function->size < (lands + 1) * sizeof(first) || pc % sizeof(first) ||
	    hook->arguments >= ARGUMENT_REGISTERS)
		return -ENOEXEC;
	*veneer = (struct veneer){};

	emit(&assembler, (uint32_t)hook->entry);
	emit(&assembler, (uint32_t)(hook->entry >> 32));
	veneer->patch = (struct mtectl_patch){ pc, function->code[lands],
					       branch(&assembler, pc, here(&assembler)) };
	if (signs)
		emit(&assembler, first | PAC_TO_AUT);
	emit(&assembler,
	     ADR | (uint32_t)((originals - here(&assembler)) / 4 & 0x7ffff) << 5 | hook->arguments);
	if (reaches(here(&assembler), hook->entry)) {
		emit_branch(&assembler, hook->entry);
	} else {
		emit(&assembler, LDR_LITERAL | (-assembler.used & 0x7ffff) << 5 | 16);
		emit(&assembler, BR_X16);
	}

	veneer->original = here(&assembler);
	if (signs)
		emit(&assembler, first);
	emit_moved(&assembler, function->code[lands], pc);
	return assembler.err;
}
