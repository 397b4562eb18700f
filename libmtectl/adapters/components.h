/* SPDX-License-Identifier: MIT */
/* Parts of correct programs that tags would break. For the daemon and the heap. */
#ifndef ADAPTERS_COMPONENTS_H
#define ADAPTERS_COMPONENTS_H

#include "inspect/elf_view.h"

/* Stands for PCRE2 where its hooks cannot be patched in. No search finds it. */
#define COMPONENT_UNPATCHED_JIT 1000

/* Returns the number, from 1, of one that the file contains, or else 0. */
unsigned int component_find(const struct elf_view *view);
/* Such as "it contains X, which does Y". @number may be anything. */
const char *component_objection(unsigned int number);

#endif
