/* SPDX-License-Identifier: MIT */
#ifndef HEAP_LOCKFREE_H
#define HEAP_LOCKFREE_H

#include "elf_view.h"

bool lockfree_is_in_code(const struct elf_view *view);

#endif
