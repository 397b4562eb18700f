/* SPDX-License-Identifier: MIT */
/*
 * The heap's root. The same sources make two libraries: one that the dynamic
 * linker preloads, and one without imports that the daemon maps
 * into a running process. HEAP_ATTACHED tells them apart.
 */
#ifndef HEAP_CONTROL_H
#define HEAP_CONTROL_H

#include <mtectl/granule.h>

#include "abi/layout.h"
#include "rt/lock.h"
#include "rt/os.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define NOINLINE __attribute__((__noinline__))

/* Makes the compiler keep a value in its register, where it would compute it twice. */
#define PIN(variable) __asm__("" : "+r"(variable))

extern struct heap_header heap_header HIDDEN;
extern uint64_t heap_patch_sets[HEAP_PATCH_SETS] HIDDEN;

/* It starts a page, so its address takes one instruction; the compiler would use two. */
static inline struct heap_control *control_address(void)
{
	struct heap_control *address;

	__asm__("adrp %0, %1" : "=r"(address) : "S"(&control_block));
	return address;
}

#define heap (*control_address())

static inline uintptr_t align_up(uintptr_t value, uintptr_t alignment)
{
	return (value + alignment - 1) & -alignment;
}

static inline size_t min_size(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* The daemon changes them at any moment, so read them once for each operation. */
static inline uint32_t heap_options(void)
{
	return *(volatile uint32_t *)&heap.mode.options;
}

/* The bounds only widen, and do so before a block there is handed out. */
static inline bool heap_owns(const void *pointer)
{
	uintptr_t address = mtectl_address_of((uintptr_t)pointer);

	return (int)(address >= heap.low) & (int)(address < heap.high);
}

static inline struct heap_unit *unit_at(uintptr_t pointer)
{
	struct heap_unit *unit = &heap.units[mtectl_address_of(pointer) >> HEAP_UNIT_SHIFT];

	PIN(unit);
	return unit;
}

static inline uint32_t heap_random(uint64_t input)
{
	uint64_t mixed = (input ^ heap.seed) * 0x9e3779b97f4a7c15;

	return (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93 >> 32;
}

/* Turns the heap off, and tells the daemon why. */
void heap_stop(enum heap_stop_kind kind, const char *reason);
void heap_set_options(uint32_t options);

#endif
