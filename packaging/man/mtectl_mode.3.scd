mtectl_mode(3)

; SPDX-License-Identifier: MIT

# NAME

mtectl_mode - one tag check mode for all threads of the calling process

# SYNOPSIS

```
#include <mtectl/mode.h>

unsigned int mtectl_mode_supported(void);
int mtectl_mode_get(void);
int mtectl_mode_set(enum mtectl_mode mode);
int mtectl_mode_set_once(enum mtectl_mode mode);
int mtectl_mode_backend(void);
const char *mtectl_mode_backend_describe(int backend);
```

Build with *pkg-config --cflags --libs mtectl*.

# DESCRIPTION

Linux keeps a mode for each thread. These calls treat it as the process's. A mode
alone protects nothing: memory must also be tagged, as that of *mtectl_pool*(3)
and *mtectl_tag*(3) is. Every call is thread-safe, leaves _errno_ alone and keeps
no file open.

*MTECTL_MODE_OFF*
	Nothing is checked.

*MTECTL_MODE_SYNC*
	SIGSEGV comes instead of the bad access.

*MTECTL_MODE_ASYNC*
	SIGSEGV comes some time after it, without an address.

*MTECTL_MODE_ASYMM*
	Sync for loads, and async for stores.

*MTECTL_MODE_MIXED*
	Only a result: no single mode applies.

*mtectl_mode_supported*() has bit (1 << _mode_) set for each mode that the kernel
says the CPU has, and is 0 without MTE. Linux 6.12 claims async even on a CPU
that never raises it.

*mtectl_mode_get*() returns the calling thread's mode, which is off without MTE.
It is mixed if the thread lets each CPU choose and the kernel does not tell the
choice.

*mtectl_mode_set*() returns 0 once _mode_ is in force for all threads. Any mode,
even off, turns on the tagged address ABI. Unless the program has chosen which
tags the IRG instruction generates, it will generate all but 0. An operator's
audit mode stays on.

*mtectl_mode_set_once*() is for libraries. It changes nothing if any thread has a
mode or the tagged address ABI already, and returns the mode then in force.

# BACKENDS

*mtectl_mode_backend*() returns the first of these that a set could use now.
*mtectl_mode_backend_describe*() gives a static string for any of its results,
errors included.

*MTECTL_MODE_BACKEND_PROCESS*
	The process-wide *prctl*(2) of a kernel with mtectl's patches.

*MTECTL_MODE_BACKEND_DEVICE*
	_/dev/mtectl_, from the module. A unit's *PrivateDevices=* hides it.

*MTECTL_MODE_BACKEND_THREAD*
	Plain *prctl*(2), while there is only one thread.

# ERRORS

A call that fails returns a negative error number.

*-EINVAL*
	There is no such mode, or the sysctl _abi.tagged_addr_disabled_ is set.

*-EOPNOTSUPP*
	The CPU lacks the mode; or it is asymm, and _/dev/mtectl_ is not available.

*-EBUSY*
	There are several threads and no way to reach them. Load the module, or set
	the mode before starting any.

# SEE ALSO

*mtectl*(1), *prctl*(2), *mtectl_pool*(3), *mtectl_tag*(3)
