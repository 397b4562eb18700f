/* SPDX-License-Identifier: MIT */
/*
 * The tag check mode of the calling process.
 *
 * A mode alone protects nothing: memory must also be PROT_MTE and tagged.
 * Every call is thread-safe, returns a negative errno value on failure, leaves
 * errno alone and keeps no file open.
 */
#ifndef MTECTL_API_MODE_H
#define MTECTL_API_MODE_H

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

enum mtectl_mode {
	MTECTL_MODE_OFF,
	MTECTL_MODE_SYNC,  /* SIGSEGV instead of the access */
	MTECTL_MODE_ASYNC, /* SIGSEGV some time after it, without an address */
	MTECTL_MODE_ASYMM, /* sync for loads, async for stores */
	MTECTL_MODE_MIXED, /* only as a result: no single mode applies */
};

enum mtectl_mode_backend {
	MTECTL_MODE_BACKEND_PROCESS, /* a patched kernel's process-wide prctl() */
	MTECTL_MODE_BACKEND_DEVICE,  /* /dev/mtectl, from mtectl.ko */
	MTECTL_MODE_BACKEND_THREAD,  /* plain prctl(), while there is only one thread */
};

/*
 * Has bit (1 << mode) set for each mode that the kernel says the CPU has, and
 * is 0 without MTE. Linux 6.12 claims async even on a CPU that never raises it.
 */
unsigned int mtectl_mode_supported(void);

/*
 * Returns the calling thread's mode; with a patched kernel, without a system
 * call. MTECTL_MODE_MIXED means that the thread lets each CPU choose, and that
 * the kernel does not tell the choice. Without MTE the mode is off.
 */
int mtectl_mode_get(void);

/*
 * Sets the mode of all threads, and returns 0 once it is in force for them.
 *
 * Even MTECTL_MODE_OFF turns on the tagged address ABI, because tagged pointers
 * outlive checking. Unless the program has chosen which tags IRG generates, it
 * will generate all but 0. An operator's audit mode stays on.
 *
 * -EINVAL      no such mode, or abi.tagged_addr_disabled made prctl() refuse
 * -EOPNOTSUPP  the CPU lacks the mode; or it is asymm, which prctl() cannot ask
 *              for, and /dev/mtectl is not available
 * -EBUSY       there are several threads and no way to reach them: load
 *              mtectl.ko, or set the mode before starting any
 */
int mtectl_mode_set(enum mtectl_mode mode);

/*
 * For libraries: like mtectl_mode_set(), but changes nothing if any thread has a
 * mode or the tagged address ABI already. Returns the mode then in force, or
 * MTECTL_MODE_MIXED if the threads differ.
 */
int mtectl_mode_set_once(enum mtectl_mode mode);

/* Returns the backend that mtectl_mode_set() would use now, -EOPNOTSUPP or -EBUSY. */
int mtectl_mode_backend(void);

/* Describes a result of mtectl_mode_backend(), errors included. The string is static. */
const char *mtectl_mode_backend_describe(int backend);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
