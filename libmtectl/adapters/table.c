// SPDX-License-Identifier: MIT
/* The table that inspect/ searches. */
#include "adapters/table.h"

#define ADDRESS_OF(name) &name##_adapter,

const struct adapter *const adapters[] = { ADAPTERS(ADDRESS_OF) NULL };

_Static_assert(ARRAY_SIZE(adapters) <= MAX_ADAPTERS, "a report has a bit for each");
