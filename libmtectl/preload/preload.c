// SPDX-License-Identifier: MIT
/* Sets up the preloaded heap: its options, the thread's mode and the next allocator. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <unistd.h>

#include "adapters/components.h"
#include "heap/fork.h"
#include "hooks/entry.h"
#include "preload/examine.h"
#include "preload/fallbacks.h"
#include "preload/objects.h"

#define HOOK_NAME(name) #name,
/* Set by the first process that finds no MTE, so that its children do not repeat it. */
#define SAID_SO "MTECTL_HEAP_UNTAGGED"

extern void *__libc_stack_end;
void __gmon_start__(void);

bool preload_owns_operators;
static const char *const hook_names[] = { HEAP_HOOKS(HOOK_NAME) };
static const char *const mode_names[] = { "off", "sync", "async", "asymm" };
static const char *complaint;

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

static void refuse_if_asked(void)
{
	if (strtol(getenv(HEAP_RUN_PID) ?: "", NULL, 10) != getpid())
		return;
	os_print_line("mtectl: cannot protect this program: ", complaint, SAYS_OVERRIDE);
	_exit(1);
}

/* If the program defines free(), it would be handed blocks that it does not know. */
static bool is_bypassed(void)
{
	void *winner = dlsym(RTLD_DEFAULT, "free");
	const Elf64_Sym *symbol = NULL;
	Dl_info info;

	if (object_of(winner) == object_of(&heap))
		return false;
	/* A program that is not position independent has a stub that leads to us. */
	return !dladdr1(winner, &info, (void **)&symbol, RTLD_DL_SYMENT) || !symbol ||
	       symbol->st_shndx != SHN_UNDEF;
}

static enum heap_veto configure(void)
{
	struct mtectl_setting setting;
	unsigned int component;
	uint32_t options;

	complaint = "this CPU or kernel has no memory tagging";
	if (!(getauxval(AT_HWCAP2) & HWCAP2_MTE))
		return HEAP_VETO_START;
	complaint = "the program has its own allocator";
	if (is_bypassed())
		return HEAP_VETO_BYPASSED;
	complaint =
		HEAP_ENVIRONMENT " takes only sync, async, asymm, off, audit, no-stacks and force";
	if (!parse_options(&setting, &options))
		return HEAP_VETO_START;
	component = objects_examine(options);
	if (component) {
		complaint = component_objection(component);
		refuse_if_asked();
		return HEAP_VETO_COMPONENT + component;
	}
	complaint = "the mode cannot be set (audit and asymm need /dev/mtectl)";
	if (!set_mode(&setting))
		return HEAP_VETO_START;
	complaint = "there is no address space for the heap";

	heap_set_options(options);
	heap.page_size = getauxval(AT_PAGESZ);
	heap.main_stack_top = (uintptr_t)__libc_stack_end;
	/* Early in boot there is no entropy yet, but addresses are random already. */
	if (getrandom(&heap.seed, sizeof(heap.seed), GRND_NONBLOCK) < 0)
		heap.seed = heap.main_stack_top * (uintptr_t)&heap;
	return HEAP_NO_VETO;
}

/* Nothing here may allocate. */
bool flavour_before_start(void)
{
	int saved_errno = errno;
	enum heap_veto veto;

	/* libc has not started yet; the next allocator serves until it has. */
	if (!environ)
		return false;
	veto = configure();
	if (veto)
		heap_veto(veto);
	errno = saved_errno;
	return !veto;
}

/* The first handler to be registered is the last to prepare, as an allocator's must be. */
void flavour_after_start(void)
{
	thread_start();
	pthread_atfork(fork_prepare, fork_parent, fork_child);
}

/* A library that was loaded later, and not globally, can bring the first C++ runtime. */
static void *find_for_caller(const char *name, const void *caller)
{
	void *object, *found;
	Dl_info info;

	if (!caller || !dladdr(caller, &info))
		return NULL;
	/* The handle is kept, so that the function stays loaded. */
	object = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	found = object ? dlsym(object, name) : NULL;
	return object_of(found) == object_of(&heap) ? NULL : found;
}

uintptr_t preload_resolve(enum heap_hook hook, const void *caller)
{
	int saved_errno = errno;
	void *found = dlsym(RTLD_NEXT, hook_names[hook]);

	if (!found) {
		found = fallback_for(hook) ?: find_for_caller(hook_names[hook], caller);
		if (!found && caller)
			found = fallback_operator(hook);
		dlerror();
	}
	heap.next[hook] = (uintptr_t)found;
	errno = saved_errno;
	return (uintptr_t)found;
}

static void complain(void)
{
	if (getenv(SAID_SO))
		return;
	if (!(getauxval(AT_HWCAP2) & HWCAP2_MTE))
		setenv(SAID_SO, "1", 1);
	os_print_line(SAYS_UNTAGGED, complaint,
		      heap.veto >= HEAP_VETO_COMPONENT ? SAYS_OVERRIDE : "\n");
}

/*
 * The start-up code of every library calls this before its constructors, which
 * is how we learn of dlopen() without changing how that searches.
 */
EXPORT void __gmon_start__(void)
{
	int saved_errno = errno;
	unsigned int component = heap.high && !heap.veto ? objects_examine(heap_options()) : 0;

	if (component)
		examine_stand_down(component);
	errno = saved_errno;
}

/* Then they all come down to malloc() and free(), and may as well be served directly. */
static bool has_only_runtime_operators(void)
{
	static const enum heap_hook operators[] = { HEAP_NEW_OPERATORS(
		HEAP_HOOK_ID) HEAP_ALIGNED_NEW_OPERATORS(HEAP_HOOK_ID)
							    HEAP_DELETE_OPERATORS(HEAP_HOOK_ID) };
	void *runtime = heap.next[HOOK__Znwm] ? dlsym(RTLD_NEXT, "_ZSt15get_new_handlerv") : NULL;

	if (!runtime)
		return false;
	for (size_t i = 0; i < sizeof(operators) / sizeof(operators[0]); i++)
		if (object_of(dlsym(RTLD_DEFAULT, hook_names[operators[i]])) != object_of(&heap) ||
		    object_of((void *)heap.next[operators[i]]) != object_of(runtime))
			return false;
	return true;
}

/* Later, resolving would take the loader's lock wherever the program happens to be. */
__attribute__((__constructor__)) static void start_early(void)
{
	enum heap_hook hook;

	heap_start();
	for (hook = 0; hook < HEAP_FIRST_OPTIONAL; hook++)
		if (!heap.next[hook])
			preload_resolve(hook, NULL);
	preload_owns_operators = object_of((void *)heap.next[HOOK__Znwm]) ==
					 object_of((void *)heap.next[HOOK_malloc]) ||
				 has_only_runtime_operators();
	dlerror();
	if (heap.veto)
		complain();
}
