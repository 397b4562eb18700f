/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the fuzzers share: seeded random numbers, the mutator, and each target's entry point. */
#ifndef SELFTESTS_FUZZ_H
#define SELFTESTS_FUZZ_H

#include "program.h"

#define MUTANT_MAX 8192
#define PICK(array) ((array)[below(ARRAY_SIZE(array))])

/* From 0 to @limit - 1. */
uint64_t below(uint64_t limit);
uint64_t any_word(void);

/* Makes a few changes to @sample, some with the NULL-terminated @words. Returns the new length. */
size_t mutate(const char *sample, const char *const *words, char mutant[MUTANT_MAX]);

/* Each tries one input, and returns the number of the outcome that it had. */
unsigned int fuzz_config(void);
unsigned int fuzz_elf(void);
unsigned int fuzz_heap(void);
unsigned int fuzz_import(void);
unsigned int fuzz_veneer(void);

#endif
