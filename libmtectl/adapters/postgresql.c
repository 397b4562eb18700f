// SPDX-License-Identifier: MIT
/* PostgreSQL, whose own allocators are not covered. */
#include "adapters/table.h"

const struct adapter postgresql_adapter = {
	.name = "PostgreSQL",
	.programs = NAMES("postgres"),
	.own_memory = "memory contexts and shared buffers",
	.own_memory_is_in_small_blocks = true,
};
