// SPDX-License-Identifier: GPL-2.0-or-later
/* Preloaded beside Scudo, which tags only if somebody has turned checks on before it starts. */
#include <sys/prctl.h>

__attribute__((__constructor__)) static void turn_checks_on(void)
{
	prctl(PR_SET_TAGGED_ADDR_CTRL,
	      PR_TAGGED_ADDR_ENABLE | PR_MTE_TCF_SYNC | 0xfffeUL << PR_MTE_TAG_SHIFT, 0, 0, 0);
}
