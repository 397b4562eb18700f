/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Declares libcheck units that register themselves. */
#ifndef SELFTESTS_UNITS_H
#define SELFTESTS_UNITS_H

/* The daemon has a macro of this name too. */
#undef fail
#include <check.h>

void unit_register(const char *file, const TTest *test);

/* Like START_TEST, and the test adds itself to the program's suite. */
#define UNIT(name)                                                             \
	static void name(int iteration);                                       \
	__attribute__((__constructor__)) static void register_##name(void)     \
	{                                                                      \
		static const TTest test = { #name, name, __FILE__, __LINE__ }; \
                                                                               \
		unit_register(__FILE__, &test);                                \
	}                                                                      \
	static void name(int iteration)

#endif
