// SPDX-License-Identifier: MIT
/* MariaDB and MySQL, whose own allocators are not covered. */
#include "adapters/table.h"

const struct adapter mariadb_adapter = {
	.name = "MariaDB and MySQL",
	.programs = NAMES("mariadbd", "mysqld"),
	.own_memory = "InnoDB buffer pool and memory roots",
	.own_memory_is_in_small_blocks = true,
};
