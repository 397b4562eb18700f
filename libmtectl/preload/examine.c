// SPDX-License-Identifier: MIT
/*
 * Runs the patch planner on our own process, as the daemon does on an attached one. The heap's
 * start or the linker's lock keeps other threads out, and none is running the code that is patched.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hooks/loads.h"
#include "inspect/planner.h"
#include "preload/preload.h"

#define SEARCH_REACH (120UL << 20)
#define SEARCH_STEP (1UL << 20)
#define MAX_KNOWN 1024

/* The objects as they were listed last time. New ones join the end of a list. */
static struct known_object {
	const void *dynamic, *name;
	bool has_allocator; /* it or an earlier one of its namespace */
} known[MAX_KNOWN];

/* These are too large for a small stack. */
static struct planner planner;
static struct object_report report;

/* Downwards only, because above a program lies its break. */
static uint64_t reserve(void *data, uint64_t size, uint64_t near)
{
	uintptr_t top = near & -SEARCH_STEP;

	/* Each step has room for a few sets side by side. */
	for (uintptr_t distance = SEARCH_STEP; distance < SEARCH_REACH && distance < top;
	     distance += SEARCH_STEP / 8) {
		void *address = (void *)(top - distance);

		if (mmap(address, size, PROT_READ | PROT_EXEC,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == address)
			return (uintptr_t)address;
	}
	return 0;
}

/* Pages of code while they are being written. */
struct code_pages {
	uintptr_t start, end;
	int protection;
	int memory; /* /proc/self/mem, or -1 if the pages are writable */
};

/*
 * MemoryDenyWriteExecute= forbids the first way, and Linux from 7.1 the second. The pages stay
 * executable throughout, since they may be libc's.
 */
static bool pages_open(struct code_pages *pages, uintptr_t start, uintptr_t end, bool has_bti)
{
	*pages = (struct code_pages){ start & -planner.page_size, end, PROT_READ | PROT_EXEC, -1 };
	if (has_bti && getauxval(AT_HWCAP2) & HWCAP2_BTI)
		pages->protection |= PROT_BTI;
	if (!mprotect((void *)pages->start, end - pages->start, pages->protection | PROT_WRITE))
		return true;
	pages->memory = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
	return pages->memory >= 0;
}

static bool pages_write(const struct code_pages *pages, uintptr_t address, const void *code,
			size_t size)
{
	if (pages->memory >= 0)
		return pwrite(pages->memory, code, size, (off_t)address) == (ssize_t)size;
	/* An instruction is replaced by one store, since memcpy() may be about to run it. */
	for (size_t i = 0; i < size / sizeof(uint32_t); i++)
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the pages have been opened. */
		((volatile uint32_t *)address)[i] = ((const uint32_t *)code)[i];
	__builtin___clear_cache((char *)address, (char *)address + size);
	return true;
}

static void pages_close(const struct code_pages *pages)
{
	if (pages->memory >= 0)
		close(pages->memory);
	else
		mprotect((void *)pages->start, pages->end - pages->start, pages->protection);
}

static bool write_veneers(const struct patch_plan *plan)
{
	struct code_pages pages;
	bool is_written;

	if (!pages_open(&pages, plan->address, plan->address + plan->size, false))
		return false;
	is_written = pages_write(&pages, plan->address, &plan->contents, plan->size);
	pages_close(&pages);
	return is_written;
}

/* The patches' order makes it safe to stop at any point. */
static bool write_patches(const struct patch_plan *plan)
{
	const struct mtectl_patch *patch, *end = plan->patches + plan->patch_count;
	uintptr_t low = UINTPTR_MAX, high = 0;
	struct code_pages pages;

	for (patch = plan->patches; patch < end; patch++) {
		low = min_size(low, patch->address);
		high = patch->address > high ? patch->address : high;
	}
	if (!pages_open(&pages, low, high + sizeof(uint32_t), plan->object->report->has_bti))
		return false;
	for (patch = plan->patches; patch < end; patch++)
		if (!pages_write(&pages, patch->address, &patch->replacement, sizeof(uint32_t)))
			break;
	pages_close(&pages);
	return patch == end;
}

/* Where neither way of writing works, the daemon can patch the process from outside. */
static int apply(void *data, const struct patch_plan *plan)
{
	if (!write_veneers(plan)) {
		munmap((void *)plan->address, plan->contents.set.mapping_size);
		return loads_ask_daemon() && !heap_header.stop.kind ? 0 : -EACCES;
	}
	heap_patch_sets[plan->index] = plan->address;
	return !plan->patch_count || write_patches(plan) ? 0 : -EACCES;
}

static const struct planner_operations operations = { link_read_own, reserve, apply };

/* The program has no name in the list. Started through ld.so, it is not /proc/self/exe either. */
static int open_object(const struct link_map *object, const char **path)
{
	int fd = -1;

	*path = *object->l_name ? object->l_name : (const char *)getauxval(AT_EXECFN);
	if (!*object->l_name && getauxval(AT_BASE))
		fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	return fd >= 0 ? fd : open(*path, O_RDONLY | O_CLOEXEC);
}

static int examine_object(const struct link_cursor *cursor)
{
	const struct link_map *entry = &cursor->object;
	struct loaded_object object = { entry->l_addr, .report = &report,
					.is_program = !*entry->l_name };
	struct elf_view view;
	bool is_open;
	int fd;

	/* Ourselves, the vDSO, and the linker's stand-in for itself in other namespaces. */
	if (entry->l_ld == _DYNAMIC || entry->l_addr == getauxval(AT_SYSINFO_EHDR) || !entry->l_ld)
		return 0;
	fd = open_object(entry, &object.path);
	if (fd < 0)
		return 0;
	is_open = elf_view_open(fd, &view);
	close(fd);
	if (!is_open)
		return 0;
	object_inspect(&view, &report);
	/* The view may lie beside the object, where the veneers have to go. */
	elf_view_close(&view);
	return planner_add(&planner, &object);
}

static bool is_known(size_t position, const struct link_map *object)
{
	return position < MAX_KNOWN && known[position].dynamic == object->l_ld &&
	       known[position].name == object->l_name;
}

const struct heap_stop *examine_objects(uint32_t options)
{
	static const struct heap_stop unreadable = {
		HEAP_STOP_FINAL,
		"it cannot read its own libc; protect it by a rule, or with 'mtectl enable'"
	};
	static uintptr_t debug;
	struct link_cursor cursor;

	if (!debug)
		debug = (uintptr_t)dlsym(RTLD_NEXT, "_r_debug");
	planner.operations = &operations;
	planner.hooks = (const struct heap_hook *)heap_header.hooks.start;
	planner.hook_count = (const struct heap_hook *)heap_header.hooks.end - planner.hooks;
	planner.patch_sets = heap_patch_sets;
	planner.patch_set_count = HEAP_PATCH_SETS;
	planner.page_size = heap_header.page_size;
	/* A disabled heap does no harm, and the daemon looks again before it enables one. */
	planner.force = (options & (HEAP_ENABLED | HEAP_FORCED)) != HEAP_ENABLED;
	planner.heap_only = (options & (HEAP_ENABLED | HEAP_ONLY)) != HEAP_ENABLED;
	planner.is_preloaded = true;
	planner.taken_places = 0;

	cursor = link_cursor_for(debug, link_read_own, NULL);
	for (size_t i = 0; link_cursor_next(&cursor); i++) {
		const struct link_map *object = &cursor.object;

		if (is_known(i, object)) {
			planner.has_allocator = known[i].has_allocator;
			continue;
		}
		if (cursor.starts_namespace)
			planner.has_allocator = false;
		if (examine_object(&cursor))
			return &planner.stop;
		if (i < MAX_KNOWN)
			known[i] = (struct known_object){ object->l_ld, object->l_name,
							  planner.has_allocator };
	}
	return planner.has_libc ? NULL : &unreadable;
}
