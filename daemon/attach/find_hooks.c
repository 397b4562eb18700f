// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A file is parsed in a worker, and only once: a covered exec or dlopen() waits for this, and then
 * needs no more than a stat() of each file.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <search.h>
#include <string.h>
#include <sys/stat.h>

#include "attach/find_hooks.h"
#include "attach/remote_heap.h"
#include "base/cleanup.h"
#include "process/worker.h"

#define MAX_CACHED 8192
#define FILES_FOR_WORKER 32

/* A file can take over the worker that parses it, so a report serves only the user it was made for. */
struct file_key {
	uint64_t user, device, inode, size;
	struct timespec changed;
};

struct cached_report {
	struct file_key key;
	struct object_report report; /* cut to report_size() */
};

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static void *cache;
static size_t cache_count;

static size_t report_size(const struct object_report *report)
{
	return offsetof(struct object_report, functions) +
	       report->function_count * sizeof(*report->functions);
}

static struct object_report *report_copy(const struct object_report *report)
{
	void *copy = malloc(report_size(report));

	return copy ? memcpy(copy, report, report_size(report)) : NULL;
}

static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct file_key));
}

static struct object_report *cache_find(const struct file_key *key)
{
	struct object_report *report = NULL;
	struct cached_report **found;

	pthread_mutex_lock(&cache_lock);
	found = tfind(key, &cache, compare_keys);
	if (found)
		report = report_copy(&(*found)->report);
	pthread_mutex_unlock(&cache_lock);
	return report;
}

static void cache_add(const struct file_key *key, const struct object_report *report)
{
	char *entry = malloc(offsetof(struct cached_report, report) + report_size(report)),
	     **stored;

	if (!entry)
		return;
	memcpy(entry, key, sizeof(*key));
	memcpy(entry + offsetof(struct cached_report, report), report, report_size(report));

	pthread_mutex_lock(&cache_lock);
	if (cache_count++ == MAX_CACHED) {
		tdestroy(TAKE(cache), free);
		cache_count = 1;
	}
	stored = tsearch(entry, &cache, compare_keys);
	if (!stored || *stored != entry)
		free(entry);
	pthread_mutex_unlock(&cache_lock);
}

static void inspect_files(const struct target *target, const void *input, void *result)
{
	struct object_report *reports = result;

	for (size_t i = 0; i < target->object_count; i++) {
		struct elf_view view;

		if (elf_view_open(target->objects[i].fd, &view)) {
			object_inspect(&view, &reports[i]);
			elf_view_close(&view);
		}
	}
}

WORKER_JOB(inspect_job, .run = inspect_files);

/* Files that wait for a worker. */
struct batch {
	struct mapping mappings[FILES_FOR_WORKER];
	struct object files[FILES_FOR_WORKER];
	struct file_key keys[FILES_FOR_WORKER];
	struct listed_object *objects[FILES_FOR_WORKER];
	size_t count;
};

static void batch_clear(struct batch *batch)
{
	while (batch->count)
		close(batch->files[--batch->count].fd);
}

static int batch_run(struct batch *batch)
{
	struct target files = {
		-1, -1, { batch->mappings, batch->count }, batch->files, batch->count
	};
	__autofree struct object_report *reports = NULL;
	int err;

	if (!batch->count)
		return 0;
	reports = malloc(batch->count * sizeof(*reports));
	if (!reports)
		return -ENOMEM;
	err = worker_call(&inspect_job, &files, NULL, 0, reports, batch->count * sizeof(*reports));
	if (err)
		return err;

	for (size_t i = 0; i < batch->count; i++) {
		struct object_report *report = &reports[i];

		if (report->function_count > MAX_OBJECT_FUNCTIONS)
			return -EBADMSG;
		for (size_t j = 0; j < report->function_count; j++)
			report->functions[j].hook[HEAP_HOOK_NAME - 1] = '\0';
		cache_add(&batch->keys[i], report);
		batch->objects[i]->loaded.report = report_copy(report);
		if (!batch->objects[i]->loaded.report)
			return -ENOMEM;
	}
	batch_clear(batch);
	return 0;
}

static struct file_key key_of(const struct stat *status, uid_t user)
{
	return (struct file_key){ user, status->st_dev, status->st_ino, status->st_size,
				  status->st_ctim };
}

/* Leaves an object that is not from a regular file without a report. */
static int find_report(const struct process *process, uid_t user, struct listed_object *object,
		       struct batch *batch)
{
	struct file_key key;
	struct stat status;
	char name[64];
	int fd;

	if (!object->mapping.inode)
		return 0;
	snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, object->mapping.start,
		 object->mapping.end);
	if (fstatat(process->dir, name, &status, 0))
		return errno == ENOENT ? -ESTALE : -errno;
	key = key_of(&status, user);
	object->loaded.report = cache_find(&key);
	if (object->loaded.report || !S_ISREG(status.st_mode))
		return 0;

	fd = openat(process->dir, name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	if (fd < 0)
		return errno == ENOENT ? -ESTALE : -errno;
	fstat(fd, &status);
	batch->keys[batch->count] = key_of(&status, user);
	batch->mappings[batch->count] = object->mapping;
	batch->files[batch->count] = (struct object){ &batch->mappings[batch->count], fd };
	batch->objects[batch->count++] = object;
	return batch->count == FILES_FOR_WORKER ? batch_run(batch) : 0;
}

static int find_reports(const struct process *process, uid_t user, struct object_list *list,
			size_t first)
{
	__cleanup(batch_clear) struct batch batch = {};

	for (size_t i = first; i < list->count; i++) {
		int err = find_report(process, user, &list->items[i], &batch);

		if (err)
			return err;
	}
	return batch_run(&batch);
}

static int add_object(struct object_list *list, const struct mapping *mapping,
		      struct listed_object object)
{
	struct listed_object *items;

	if (!mapping)
		return -ESTALE;
	items = reallocarray(list->items, list->count + 1, sizeof(*items));
	if (!items)
		return -ENOMEM;
	object.mapping = *mapping;
	object.loaded.path = mapping->name ?: "memory";
	list->items = items;
	list->items[list->count++] = object;
	return 0;
}

static void add_guard(struct object_list *list, uint64_t address, uint32_t value)
{
	if (list->guard_count < MAX_GUARDS)
		list->guards[list->guard_count++] = (struct mtectl_patch){ address, value, value };
}

/* @end is the address of the NULL that ends the namespace's list. */
static void guard_namespace(struct object_list *list, const struct link_cursor *cursor,
			    uint64_t end)
{
	const struct r_debug *debug = &cursor->debug.base;

	list->is_changing |= debug->r_state != RT_CONSISTENT;
	add_guard(list, cursor->namespace_address + offsetof(struct r_debug, r_version),
		  debug->r_version);
	add_guard(list, cursor->namespace_address + offsetof(struct r_debug, r_state),
		  debug->r_state);
	add_guard(list, end, 0);
	add_guard(list, end + sizeof(uint32_t), 0);
}

static bool is_ours_or_kernels(const struct mapping *mapping)
{
	return mapping && mapping->name &&
	       (!strcmp(mapping->name, "[vdso]") || is_heap_library(mapping->name));
}

static int list_objects(const struct target *target, uint64_t debug, struct object_list *list)
{
	struct link_cursor cursor = link_cursor_for(debug, read_target, (void *)target);
	const struct link_map *entry = &cursor.object;

	while (link_cursor_next(&cursor)) {
		const struct mapping *mapping = maps_find(&target->maps, (uint64_t)entry->l_ld);
		struct listed_object object = { .loaded = { entry->l_addr,
							    .is_program = list->count == 1 },
						.starts_namespace = cursor.starts_namespace };
		int err = 0;

		if (entry->l_ld && entry->l_addr != list->items[0].loaded.bias &&
		    !is_ours_or_kernels(mapping))
			err = add_object(list, mapping, object);
		if (err)
			return err;
		if (!entry->l_next)
			guard_namespace(list, &cursor,
					cursor.object_address + offsetof(struct link_map, l_next));
	}
	if (cursor.has_failed)
		return -ESTALE;
	if (!cursor.object_address) {
		guard_namespace(list, &cursor, debug + offsetof(struct r_debug, r_map));
		list->is_changing = true;
	}
	return 0;
}

int find_hooks(const struct process *process, const struct target *target, bool only_linker,
	       struct object_list *list, struct heap_stop *stop)
{
	uint64_t linker = process_auxv(process, AT_BASE), debug;
	uid_t user = process_user(process);
	int err;

	if (!linker) {
		*stop = (struct heap_stop){
			HEAP_STOP_REFUSED, "it is statically linked, or was started through ld.so; "
					   "run a dynamically linked build directly"
		};
		return -ENOEXEC;
	}
	err = add_object(list, maps_find(&target->maps, linker),
			 (struct listed_object){ .loaded.bias = linker });
	if (!err)
		err = find_reports(process, user, list, 0);
	if (err)
		return err;

	debug = planner_find_debug(&list->items[0].loaded, stop);
	if (!debug)
		return -ENOEXEC;
	list->is_changing = only_linker;
	if (only_linker)
		return 0;
	err = list_objects(target, debug, list);
	return err ? err : find_reports(process, user, list, 1);
}

void object_list_free(struct object_list *list)
{
	while (list->count)
		free((void *)list->items[--list->count].loaded.report);
	free(TAKE(list->items));
}
