/* SPDX-License-Identifier: MIT */
#ifndef ADAPTERS_BOOST_LOCKFREE_H
#define ADAPTERS_BOOST_LOCKFREE_H

#include "inspect/elf_view.h"

bool lockfree_is_in_code(const struct elf_view *view);

#endif
