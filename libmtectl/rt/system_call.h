/* SPDX-License-Identifier: MIT */
/* System calls without libc, which the attached heap is not linked to. They leave errno alone. */
#ifndef RT_SYSTEM_CALL_H
#define RT_SYSTEM_CALL_H

#include <errno.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "abi/system_calls.h"
#include "rt/os.h"

#define LISTED_CALL(name) LISTED_##name = SYS_##name,
#define ANY_FORM(...)

enum listed_call {
	HEAP_SYSTEM_CALLS(LISTED_CALL, ANY_FORM)
};

struct call_arguments {
	uintptr_t x[6];
};

static inline long make_call(long number, struct call_arguments in)
{
	register uintptr_t x0 __asm__("x0") = in.x[0], x1 __asm__("x1") = in.x[1];
	register uintptr_t x2 __asm__("x2") = in.x[2], x3 __asm__("x3") = in.x[3];
	register uintptr_t x4 __asm__("x4") = in.x[4], x5 __asm__("x5") = in.x[5];
	register long x8 __asm__("x8") = number;

	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
			 : "memory");
	return (long)x0;
}

static inline bool is_sandboxed(void)
{
	return *(volatile uint32_t *)&control_block.mode.options & HEAP_SANDBOXED;
}

/*
 * Gives the result or a negative errno. Arguments that are left out are 0. Under HEAP_SANDBOXED
 * a call might kill the process, so every one fails without being made.
 */
#define CALL(name, ...)                        \
	(__builtin_expect(is_sandboxed(), 0) ? \
		 -EPERM :                      \
		 make_call(LISTED_##name, (struct call_arguments){ { __VA_ARGS__ } }))

#endif
