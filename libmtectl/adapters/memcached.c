// SPDX-License-Identifier: MIT
/* Memcached, whose own allocators are not covered. */
#include "adapters/table.h"

const struct adapter memcached_adapter = {
	.name = "Memcached",
	.programs = NAMES("memcached"),
	.own_memory = "slabs",
};
