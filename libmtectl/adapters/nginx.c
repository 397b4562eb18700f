// SPDX-License-Identifier: MIT
/* nginx, whose own allocators are not covered. */
#include "adapters/table.h"

const struct adapter nginx_adapter = {
	.name = "nginx",
	.programs = NAMES("nginx"),
	.own_memory = "pools and shared zones",
	.own_memory_is_in_small_blocks = true,
};
