// SPDX-License-Identifier: MIT
/*
 * Gets and sets the tag check mode of the whole process, by the first of three
 * backends that works: the patched kernel's prctl(), /dev/mtectl, or plain
 * prctl() in a process with one thread.
 */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mtectl/mode.h>

#include "abi/series.h"
#include "uapi/mtectl.h"

#define ALL_TAGS_BUT_0 (0xfffeUL << PR_MTE_TAG_SHIFT)
/* Bits that we add to the kernel's in @features. */
#define FEATURES_KNOWN (1UL << 63)
#define FEATURE_MTE (1UL << 62)

static_assert((int)MTECTL_MODE_SYNC == MTECTL_CHECK_SYNC &&
		      (int)MTECTL_MODE_ASYNC == MTECTL_CHECK_ASYNC &&
		      (int)MTECTL_MODE_ASYMM == MTECTL_CHECK_ASYMM,
	      "modes are values of SCTLR_EL1.TCF0, as in the module and in TPIDRRO_EL0");

/* AT_TAGGED_ADDR, once kernel_has() has read it. */
static unsigned long features;

#ifdef __aarch64__
unsigned int mtectl_mode_supported(void)
{
	unsigned long hwcap = getauxval(AT_HWCAP2);
	unsigned int modes = 0;

	if (hwcap & HWCAP2_MTE)
		modes |= 1 << MTECTL_MODE_OFF | 1 << MTECTL_MODE_SYNC | 1 << MTECTL_MODE_ASYNC;
	if (hwcap & HWCAP2_MTE3)
		modes |= 1 << MTECTL_MODE_ASYMM;
	return modes;
}

static unsigned long read_tpidrro(void)
{
	unsigned long value;

	__asm__ volatile("mrs %0, tpidrro_el0" : "=r"(value) : : "memory");
	return value;
}
#else
unsigned int mtectl_mode_supported(void)
{
	return 0;
}

static unsigned long read_tpidrro(void)
{
	__builtin_trap();
}
#endif

static void restore_errno(const int *saved)
{
	errno = *saved;
}

#define KEEP_ERRNO() __attribute__((cleanup(restore_errno), unused)) const int saved_errno = errno

static bool kernel_has(unsigned long feature)
{
	unsigned long known = __atomic_load_n(&features, __ATOMIC_RELAXED);

	if (!known) {
		known = FEATURES_KNOWN;
		if (mtectl_mode_supported())
			known |= FEATURE_MTE | getauxval(AT_TAGGED_ADDR);
		__atomic_store_n(&features, known, __ATOMIC_RELAXED);
	}
	return known & feature;
}

/* Returns what PR_GET_TAGGED_ADDR_CTRL gives, or a negative errno value. */
static int read_control(void)
{
	int control;

	if (kernel_has(TAGGED_ADDR_HAS_TPIDRRO))
		return read_tpidrro() & TPIDRRO_TAGGED_ADDR_CTRL_MASK;
	control = prctl(PR_GET_TAGGED_ADDR_CTRL, 0UL, 0UL, 0UL, 0UL);
	return control < 0 ? -errno : control;
}

static int write_control(int old, enum mtectl_mode mode, unsigned long flags)
{
	unsigned long control = old & ~PR_MTE_TCF_MASK;
	int result;

	if (!(control & PR_MTE_TAG_MASK))
		control |= ALL_TAGS_BUT_0;
	if (mode != MTECTL_MODE_OFF)
		control |= mode == MTECTL_MODE_SYNC ? PR_MTE_TCF_SYNC : PR_MTE_TCF_ASYNC;
	result = prctl(PR_SET_TAGGED_ADDR_CTRL, control | PR_TAGGED_ADDR_ENABLE, flags, 0UL, 0UL);
	return result < 0 ? -errno : result;
}

/* An open descriptor pins the module, so each call opens its own. */
static int open_device(void)
{
	return open("/dev/mtectl", O_RDONLY | O_CLOEXEC);
}

static int mode_of_state(const struct mtectl_state *state)
{
	return state->flags & MTECTL_STATE_MIXED ? MTECTL_MODE_MIXED : (int)state->mode;
}

static int get_by_device(void)
{
	struct mtectl_state state;
	int device = open_device(), result;

	if (device < 0)
		return -errno;
	result = ioctl(device, MTECTL_IOC_GET, &state) ? -errno : mode_of_state(&state);
	close(device);
	return result;
}

static int mode_of_tpidrro(void)
{
	return (read_tpidrro() & TPIDRRO_MTE_TCF0_MASK) >> TPIDRRO_MTE_TCF0_SHIFT;
}

/* Not inlined, so that the fast path needs no stack frame. */
static __attribute__((noinline)) int get_mode_slow(void)
{
	KEEP_ERRNO();
	int control, mode;

	if (!kernel_has(FEATURE_MTE))
		return MTECTL_MODE_OFF;
	if (kernel_has(TAGGED_ADDR_HAS_TPIDRRO))
		return mode_of_tpidrro();

	control = read_control();
	if (control < 0)
		return control;
	switch (control & PR_MTE_TCF_MASK) {
	case PR_MTE_TCF_SYNC:
		return MTECTL_MODE_SYNC;
	case PR_MTE_TCF_ASYNC:
		return MTECTL_MODE_ASYNC;
	case PR_MTE_TCF_MASK:
		return MTECTL_MODE_MIXED;
	default:
		break;
	}
	if (!(control & PR_TAGGED_ADDR_ENABLE))
		return MTECTL_MODE_OFF;
	/* prctl() has no bit for asymm, and shows the module's asymm as off. */
	mode = get_by_device();
	return mode == MTECTL_MODE_ASYMM ? mode : MTECTL_MODE_OFF;
}

int mtectl_mode_get(void)
{
	if (__atomic_load_n(&features, __ATOMIC_RELAXED) & TAGGED_ADDR_HAS_TPIDRRO)
		return mode_of_tpidrro();
	return get_mode_slow();
}

/* Each set_by_*() returns the mode in force. */
static int set_by_process(enum mtectl_mode mode, bool once)
{
	int result = read_control();

	if (result < 0)
		return result;
	result = write_control(result, mode,
			       PR_TAGGED_ADDR_PROCESS | (once ? PR_TAGGED_ADDR_ONCE : 0));
	if (result < 0)
		return result;
	if (!once)
		return mode;
	return result & PR_TAGGED_ADDR_MIXED ? MTECTL_MODE_MIXED : mtectl_mode_get();
}

static int set_by_device(int device, enum mtectl_mode mode, bool once)
{
	struct mtectl_request request = { .setting = { mode, once ? MTECTL_SET_ONCE : 0 } };

	/* Keep audit mode on: a library must not turn an operator's trial into enforcement. */
	if (!once && ioctl(device, MTECTL_IOC_GET, &request.state))
		return -errno;
	if (request.state.flags & MTECTL_STATE_AUDIT)
		request.setting.flags |= MTECTL_SET_AUDIT;
	return ioctl(device, MTECTL_IOC_SET, &request) ? -errno : mode_of_state(&request.state);
}

static int set_by_thread(enum mtectl_mode mode, bool once)
{
	int result = read_control();

	if (result < 0)
		return result;
	if (once && result & (PR_TAGGED_ADDR_ENABLE | PR_MTE_TCF_MASK))
		return mtectl_mode_get();
	result = write_control(result, mode, 0);
	return result < 0 ? result : (int)mode;
}

/* A true result stays true, since only the caller could start another thread. */
static bool is_only_thread(void)
{
	struct stat tasks;

	/* libc's flag is the fallback: it misses clone(), and stays false after threads end. */
	if (stat("/proc/self/task", &tasks))
		return __libc_single_threaded;
	/* One link for each thread, besides the two that every directory has. */
	return tasks.st_nlink == 3;
}

/* For MTECTL_MODE_BACKEND_DEVICE, the caller has to close @device. */
static int choose_backend(enum mtectl_mode mode, int *device)
{
	bool by_prctl = mode != MTECTL_MODE_ASYMM;

	if (!(mtectl_mode_supported() & 1U << mode))
		return -EOPNOTSUPP;
	if (by_prctl && kernel_has(TAGGED_ADDR_HAS_PROCESS))
		return MTECTL_MODE_BACKEND_PROCESS;
	*device = open_device();
	if (*device >= 0)
		return MTECTL_MODE_BACKEND_DEVICE;
	if (!by_prctl)
		return -EOPNOTSUPP;
	return is_only_thread() ? MTECTL_MODE_BACKEND_THREAD : -EBUSY;
}

static int set_mode(enum mtectl_mode mode, bool once)
{
	KEEP_ERRNO();
	int device = -1, result;

	if ((unsigned int)mode > MTECTL_MODE_ASYMM)
		return -EINVAL;

	result = choose_backend(mode, &device);
	switch (result) {
	case MTECTL_MODE_BACKEND_PROCESS:
		return set_by_process(mode, once);
	case MTECTL_MODE_BACKEND_DEVICE:
		result = set_by_device(device, mode, once);
		close(device);
		return result;
	case MTECTL_MODE_BACKEND_THREAD:
		return set_by_thread(mode, once);
	default:
		return result;
	}
}

int mtectl_mode_set(enum mtectl_mode mode)
{
	int result = set_mode(mode, false);

	return result < 0 ? result : 0;
}

int mtectl_mode_set_once(enum mtectl_mode mode)
{
	return set_mode(mode, true);
}

int mtectl_mode_backend(void)
{
	KEEP_ERRNO();
	int device = -1, backend = choose_backend(MTECTL_MODE_SYNC, &device);

	if (device >= 0)
		close(device);
	return backend;
}

const char *mtectl_mode_backend_describe(int backend)
{
	switch (backend) {
	case MTECTL_MODE_BACKEND_PROCESS:
		return "process-wide prctl";
	case MTECTL_MODE_BACKEND_DEVICE:
		return "/dev/mtectl";
	case MTECTL_MODE_BACKEND_THREAD:
		return "plain prctl, while there is one thread";
	case -EOPNOTSUPP:
		return "none: the CPU or the kernel has no MTE";
	case -EBUSY:
		return "none: load mtectl.ko, or set the mode before starting threads";
	default:
		return "unknown";
	}
}
