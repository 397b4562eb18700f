/* SPDX-License-Identifier: MIT */
/* Diverts a function to a hook, and keeps the function callable. */
#ifndef INSPECT_VENEER_H
#define INSPECT_VENEER_H

#include <stdbool.h>
#include <stdint.h>

#include "abi/header.h"

#define VENEER_WORDS 14

/* A function as it was found. */
struct function_entry {
	uint64_t address;
	uint64_t size;
	uint32_t code[2];
};

/* It takes effect by replacing a single instruction. */
struct veneer {
	uint32_t code[VENEER_WORDS];
	struct mtectl_patch patch;
	/* Calling this is calling the function as it was. */
	uint64_t original;
};

static inline bool instruction_is_breakpoint(uint32_t instruction)
{
	return (instruction & 0xffe0001f) == 0xd4200000;
}

/* Where an unconditional branch at @address goes, or 0 for any other instruction. */
static inline uint64_t instruction_destination(uint32_t instruction, uint64_t address)
{
	return instruction >> 26 == 0x05 ? address + ((int32_t)(instruction << 6) >> 4) : 0;
}

/* What an ADRP at @address puts in its register. */
static inline uint64_t instruction_page(uint32_t adrp, uint64_t address)
{
	int64_t pages = (int64_t)((int32_t)(adrp << 8) >> 13) * 4 + (adrp >> 29 & 3);

	return (address & ~0xfffUL) + pages * 4096;
}

/*
 * @address is where the code will be, and a multiple of 8. The hook is given @originals, which is
 * within 1 MiB of it. Returns -ERANGE if the function is too far away, -EBUSY at a breakpoint, and
 * -ENOEXEC at anything else that cannot be moved.
 */
int veneer_build(const struct function_entry *function, uint64_t address, uint64_t originals,
		 const struct heap_hook *hook, struct veneer *veneer);

#endif
