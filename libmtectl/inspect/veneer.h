/* SPDX-License-Identifier: MIT */
#ifndef INSPECT_VENEER_H
#define INSPECT_VENEER_H

#include <stdint.h>

#include "uapi/mtectl.h"

#define VENEER_WORDS 14

/* A function as it was found. */
struct function_entry {
	uint64_t address;
	uint64_t size;
	uint32_t code[2];
};

/* Diverts a function to a hook by replacing a single instruction. */
struct veneer {
	uint32_t code[VENEER_WORDS];
	struct mtectl_patch patch;
	/* Calling this is calling the function as it was. */
	uint64_t original;
};

/*
 * @address is where the code will be, and a multiple of 8. Returns -ERANGE if
 * that is too far away, -EBUSY at a breakpoint, -ENOEXEC at anything else that
 * cannot be moved.
 */
int veneer_build(const struct function_entry *function, uint64_t address, uint64_t hook,
		 struct veneer *veneer);

#endif
