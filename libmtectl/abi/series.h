/* SPDX-License-Identifier: MIT */
/* The ABI that patches/ adds, which no distribution's headers have. */
#ifndef ABI_SERIES_H
#define ABI_SERIES_H

#ifndef AT_TAGGED_ADDR
#define AT_TAGGED_ADDR 64
#define TAGGED_ADDR_HAS_PROCESS (1UL << 0)
#define TAGGED_ADDR_HAS_TPIDRRO (1UL << 1)
#define TAGGED_ADDR_HAS_PRIVATE_FILE (1UL << 2)

#define TPIDRRO_TAGGED_ADDR_CTRL_MASK 0xffffffffUL
#define TPIDRRO_MTE_TCF0_SHIFT 32
#define TPIDRRO_MTE_TCF0_MASK (3UL << TPIDRRO_MTE_TCF0_SHIFT)
#endif

#ifndef PR_TAGGED_ADDR_PROCESS
#define PR_TAGGED_ADDR_PROCESS (1UL << 0)
#define PR_TAGGED_ADDR_ONCE (1UL << 1)
#define PR_TAGGED_ADDR_MIXED (1UL << 23)
#endif

#endif
