// SPDX-License-Identifier: GPL-2.0-or-later
/* Checks for MTE and the module, and derives the host's identity. */
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/host.h"

int host_check_mte(struct failure *failure)
{
#ifdef __aarch64__
	if (getauxval(AT_HWCAP2) & HWCAP2_MTE) {
		int now = prctl(PR_GET_TAGGED_ADDR_CTRL, 0, 0, 0, 0);

		/* Asking for the ABI is the only way to learn that it is allowed. */
		if (prctl(PR_SET_TAGGED_ADDR_CTRL, now | PR_TAGGED_ADDR_ENABLE, 0, 0, 0))
			return fail(failure, -EOPNOTSUPP,
				    "tagged addresses are turned off; run "
				    "'sysctl abi.tagged_addr_disabled=0'");
		prctl(PR_SET_TAGGED_ADDR_CTRL, now, 0, 0, 0);
		return 0;
	}
#endif
	return fail(failure, -EOPNOTSUPP,
		    "this CPU or kernel has no memory tagging (MTE); use an arm64 "
		    "host that lists 'mte' in /proc/cpuinfo, with MTE on in its firmware");
}

int host_check_module(struct failure *failure)
{
	if (access("/sys/module/mtectl", F_OK))
		return fail(failure, -ENODEV,
			    "the kernel module is not loaded; run 'modprobe mtectl'");
	return 0;
}

sd_id128_t host_identity(void)
{
	sd_id128_t identity = {};

	sd_id128_get_machine_app_specific(
		SD_ID128_MAKE(7e, 41, b2, 9c, 05, d8, 4a, 63, 91, 2f, c6, 3b, e0, 58, a7, 1d),
		&identity);
	return identity;
}
