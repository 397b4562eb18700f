// SPDX-License-Identifier: MIT
/*
 * The wiring of the preloaded heap: its options, the thread's mode, and when it examines objects.
 * LD_PRELOAD is inherited by every kind of program, so where it cannot protect it must do no harm.
 */
#include <errno.h>
#include <gnu/libc-version.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <unistd.h>

#include "heap/start.h"
#include "hooks/loads.h"
#include "inspect/planner.h"
#include "preload/preload.h"

/* Set by the first process that finds no MTE, so that its children do not repeat it. */
#define SAID_SO "MTECTL_HEAP_UNTAGGED"

/* musl can load this library, and is told from glibc by lacking this. */
#pragma weak gnu_get_libc_version

void __gmon_start__(void);
const char *__asan_default_options(void);
unsigned long __getauxval(unsigned long type) HIDDEN;

static const char *const mode_names[] = { "off", "sync", "async", "asymm" };
/* The program has a component that tags would break, or is of a kind that is never protected. */
static bool is_incompatible;

static bool is_word(const char *text, size_t length, const char *word)
{
	return strlen(word) == length && !strncmp(text, word, length);
}

static bool parse_word(const char *text, size_t length, struct mtectl_setting *setting,
		       uint32_t *options)
{
	unsigned int mode;

	for (mode = 0; mode <= MTECTL_CHECK_ASYMM; mode++) {
		if (is_word(text, length, mode_names[mode])) {
			setting->mode = mode;
			return true;
		}
	}
	if (is_word(text, length, "audit")) {
		setting->flags |= MTECTL_SET_AUDIT;
		*options |= HEAP_AUDIT;
	} else if (is_word(text, length, "no-stacks")) {
		*options &= ~HEAP_STACKS;
	} else if (is_word(text, length, "heap-only")) {
		*options |= HEAP_ONLY;
	} else if (is_word(text, length, "force")) {
		*options |= HEAP_FORCED;
	} else {
		return !length;
	}
	return true;
}

static bool parse_options(struct mtectl_setting *setting, uint32_t *options)
{
	const char *text = secure_getenv(HEAP_ENVIRONMENT) ?: "";

	*setting = (struct mtectl_setting){ .mode = MTECTL_CHECK_SYNC };
	*options = HEAP_ENABLED | HEAP_STACKS;
	while (*text) {
		size_t length = strcspn(text, ",");

		if (!parse_word(text, length, setting, options))
			return false;
		text += length + !!text[length];
	}
	if (setting->mode != MTECTL_CHECK_OFF)
		*options |= HEAP_CHECKS;
	return true;
}

/* There is one thread so far, because starting another allocates. */
static bool set_mode(const struct mtectl_setting *setting)
{
	static const unsigned long checks[] = { 0, PR_MTE_TCF_SYNC, PR_MTE_TCF_ASYNC };

	if (setting->flags || setting->mode == MTECTL_CHECK_ASYMM)
		return os_set_all_threads(*setting);
	return !prctl(PR_SET_TAGGED_ADDR_CTRL,
		      PR_TAGGED_ADDR_ENABLE | checks[setting->mode] | 0xfffeUL << PR_MTE_TAG_SHIFT,
		      0, 0, 0);
}

/* libgcc's atomics call this, which musl lacks. */
unsigned long __getauxval(unsigned long type)
{
	return getauxval(type);
}

static bool has_mte(void)
{
	return getauxval(AT_HWCAP2) & HWCAP2_MTE;
}

static bool give_up(const char *reason)
{
	heap_stop(HEAP_STOP_FINAL, reason);
	return false;
}

static void fill_header(struct mtectl_setting setting, uint32_t options)
{
	heap_header.request = (struct heap_request){ options, setting.mode, setting.flags };
	heap_header.is_from_start = true;
	heap_header.page_size = getauxval(AT_PAGESZ);
	/* The kernel puts these bytes on the main stack, above every frame. */
	heap_header.main_stack_top = getauxval(AT_RANDOM) & -16UL;
	/* Early in boot there is no entropy yet, but addresses are random already. */
	if (getrandom(&heap_header.seed, sizeof(heap_header.seed), GRND_NONBLOCK) < 0)
		heap_header.seed = heap_header.main_stack_top * (uintptr_t)&heap_header;
}

static bool configure(void)
{
	const struct heap_stop *stop;
	struct mtectl_setting setting;
	uint32_t options;

	if (!has_mte())
		return give_up("this CPU or kernel has no memory tagging");
	is_incompatible = !gnu_get_libc_version;
	if (is_incompatible)
		return give_up(NOT_GLIBC);
	if (!parse_options(&setting, &options))
		return give_up(
			HEAP_ENVIRONMENT
			" takes only sync, async, asymm, off, audit, no-stacks, heap-only and force");
	fill_header(setting, options);

	stop = examine_objects(options);
	if (stop) {
		is_incompatible = stop->kind == HEAP_STOP_COMPONENT;
		heap_stop(stop->kind, stop->reason);
		return false;
	}
	/* It would be handed blocks that it does not know. */
	if (next_is_bypassed())
		return give_up(OWN_ALLOCATOR);
	if (!set_mode(&setting))
		return give_up("its mode cannot be set; audit and asymm need /dev/mtectl");
	heap_set_options(options);
	return true;
}

/* Nothing here may allocate. */
bool heap_configure(void)
{
	int saved_errno = errno;
	/* Until libc has started, the next allocator serves. */
	bool is_configured = environ && configure();

	errno = saved_errno;
	return is_configured;
}

void loads_examine(void)
{
	int saved_errno = errno;
	const struct heap_stop *stop;

	if (!heap.high || heap_header.stop.kind)
		return;
	stop = examine_objects(heap_options());
	if (stop) {
		heap_stop(stop->kind, stop->reason);
		if (!os_set_all_threads((struct mtectl_setting){ .mode = MTECTL_CHECK_OFF }))
			os_stop_checks();
		loads_print_stop(SAYS_UNTAGGED);
	}
	errno = saved_errno;
}

/*
 * Every library calls this before its constructors. It tells of dlopen() where a debugger's
 * breakpoint has kept the linker from being patched.
 */
VISIBLE void __gmon_start__(void)
{
	loads_examine();
}

/* ASan would end a program in which it is not the first library. Here the heap passes all on to it. */
VISIBLE const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}

static bool is_command_of_run(void)
{
	char pid[16];

	snprintf(pid, sizeof(pid), "%d", getpid());
	return !strcmp(getenv(HEAP_RUN_PID) ?: "", pid);
}

static void explain_stop(void)
{
	if (is_incompatible && is_command_of_run()) {
		loads_print_stop("mtectl: cannot protect this program: ");
		_exit(1);
	}
	if (getenv(SAID_SO))
		return;
	if (!has_mte())
		setenv(SAID_SO, "1", 1);
	loads_print_stop(SAYS_UNTAGGED);
}

__attribute__((__constructor__)) static void start_early(void)
{
	heap_start();
	/* Later, resolving would take the linker's lock wherever the program happens to be. */
	next_resolve_all();
	if (heap_header.stop.kind)
		explain_stop();
}
