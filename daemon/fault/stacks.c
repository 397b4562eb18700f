// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns a fault's addresses into lists of frames, and remembers those of recent faults. */
#include <pthread.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "attach/remote_heap.h"
#include "base/cleanup.h"
#include "base/hash.h"
#include "fault/stacks.h"
#include "fault/symbols.h"
#include "process/worker.h"

#define MAX_TEXT (1 << 20)
#define SYMBOLISE_SECONDS 60
#define CACHE_SLOTS 64

/* A program can steer the hash, so the users who may share an entry are compared exactly. */
struct cache_key {
	uint64_t hash;
	uint32_t user, owner;
};

/* With this, a program that crashes again and again is symbolised once. */
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static struct cache_slot {
	struct cache_key key;
	char *text;
} cache[CACHE_SLOTS];

static bool is_in_heap(const struct target *target, uint64_t address)
{
	const struct mapping *mapping = maps_find(&target->maps, address);

	return mapping && is_heap_library(mapping->name);
}

static int append_return(struct symbols *symbols, const struct target *target, uint64_t address,
			 sd_json_variant **frames)
{
	if (!address || is_in_heap(target, address))
		return 0;
	return symbols_append(symbols, address, true, frames);
}

static int faulting_stack(struct symbols *symbols, const struct target *target,
			  const struct fault_record *record, sd_json_variant **frames)
{
	int err = sd_json_variant_new_array(frames, NULL, 0);

	if (err >= 0 && !is_in_heap(target, record->fault.pc))
		err = symbols_append(symbols, record->fault.pc, false, frames);
	if (err >= 0 && symbols_is_frameless(symbols, record->fault.pc))
		err = append_return(symbols, target, record->fault.lr, frames);
	/* Without frame pointers the chain leads into data, which must not be recorded. */
	for (size_t i = 1; i < record->depth && i < RECORD_FRAMES && err >= 0; i++)
		if (target_object_at(target, record->frames[i]) ||
		    record->places[i].status == BPF_STACK_BUILD_ID_VALID)
			err = append_return(symbols, target, record->frames[i], frames);
	return err;
}

static int add_trace(struct symbols *symbols, const struct target *target, const char *name,
		     const struct trace *trace, sd_json_variant **stacks)
{
	__autojson sd_json_variant *frames = NULL;
	int err = sd_json_variant_new_array(&frames, NULL, 0);

	for (size_t i = 0; i < TRACE_DEPTH && err >= 0; i++)
		if (target_object_at(target, trace->frames[i]))
			err = append_return(symbols, target, trace->frames[i], &frames);
	return err < 0 ? err : sd_json_variant_set_field(stacks, name, frames);
}

static int build_stacks(const struct target *target, const struct evidence *evidence,
			sd_json_variant **stacks)
{
	__autofree struct symbols *symbols = symbols_new(target, &evidence->record);
	const struct diagnosis *diagnosis = &evidence->notes.diagnosis;
	__autojson sd_json_variant *faulted = NULL, *rival = NULL;

	if (!symbols || faulting_stack(symbols, target, &evidence->record, &faulted) < 0 ||
	    add_trace(symbols, target, "alloc_stack", &diagnosis->rival.allocated, &rival) < 0 ||
	    add_trace(symbols, target, "free_stack", &diagnosis->rival.freed, &rival) < 0 ||
	    add_trace(symbols, target, "alloc_stack", &diagnosis->block.allocated, stacks) < 0 ||
	    add_trace(symbols, target, "free_stack", &diagnosis->block.freed, stacks) < 0)
		return -ENOMEM;
	return sd_json_variant_merge_objectbo(stacks, SD_JSON_BUILD_PAIR_VARIANT("stack", faulted),
					      SD_JSON_BUILD_PAIR_VARIANT("rival", rival));
}

static void symbolise_in_worker(const struct target *target, const void *evidence, void *text)
{
	__autojson sd_json_variant *stacks = NULL;
	__autofree char *formatted = NULL;

	if (build_stacks(target, evidence, &stacks) >= 0 &&
	    sd_json_variant_format(stacks, 0, &formatted) >= 0)
		strlcpy(text, formatted, MAX_TEXT);
}

WORKER_JOB(symbolise_job, .run = symbolise_in_worker, .seconds = SYMBOLISE_SECONDS,
	   .returns_text = true);

int stacks_bare(const struct evidence *evidence, sd_json_variant **stacks)
{
	return build_stacks(&TARGET_NONE, evidence, stacks);
}

void stacks_list_addresses(const struct evidence *evidence, uint64_t addresses[STACK_ADDRESSES])
{
	const struct diagnosis *diagnosis = &evidence->notes.diagnosis;
	const struct trace *traces[] = { &diagnosis->block.allocated, &diagnosis->block.freed,
					 &diagnosis->rival.allocated, &diagnosis->rival.freed };
	const struct fault_record *record = &evidence->record;
	uint64_t *next = addresses + RECORD_FRAMES;

	memset(addresses, 0, RECORD_FRAMES * sizeof(*addresses));
	memcpy(addresses, record->frames, MIN(record->depth, RECORD_FRAMES) * sizeof(*addresses));
	addresses[0] = record->fault.pc;
	*next++ = record->fault.lr;
	for (size_t i = 0; i < ARRAY_SIZE(traces); i++)
		next = mempcpy(next, traces[i]->frames, sizeof(traces[i]->frames));
}

/* Hashes the file and the offset that @address is in, which do not depend on where it is loaded. */
static uint64_t hash_code(uint64_t hash, const struct target *target, uint64_t address)
{
	const struct object *object = target_object_at(target, address);
	uint64_t place[5] = {};
	struct stat status;

	if (!object)
		return hash_bytes(hash, place, sizeof(place));
	place[0] = address - object->code->start + object->code->offset;
	place[1] = object->code->inode;
	place[2] = object->code->device;
	if (!fstat(object->fd, &status)) {
		place[3] = status.st_ctim.tv_sec;
		place[4] = status.st_ctim.tv_nsec;
	}
	return hash_bytes(hash_string(hash, object->code->name), place, sizeof(place));
}

/* The same for faults that would be symbolised alike. */
static struct cache_key key_of(const struct target *target, const struct evidence *evidence)
{
	const struct fault_record *record = &evidence->record;
	uint64_t addresses[STACK_ADDRESSES], hash = 0;

	stacks_list_addresses(evidence, addresses);
	for (size_t i = 0; i < STACK_ADDRESSES; i++)
		hash = hash_code(hash, target, addresses[i]);
	for (size_t i = 0; i < record->depth && i < RECORD_FRAMES; i++)
		if (record->places[i].status == BPF_STACK_BUILD_ID_VALID)
			hash = hash_bytes(hash + i, &record->places[i], sizeof(record->places[i]));
	return (struct cache_key){ hash, record->user, record->fault.owner };
}

static char *cache_get(struct cache_key key)
{
	const struct cache_slot *slot = &cache[key.hash % CACHE_SLOTS];
	char *text = NULL;

	pthread_mutex_lock(&cache_lock);
	if (slot->text && !memcmp(&slot->key, &key, sizeof(key)))
		text = strdup(slot->text);
	pthread_mutex_unlock(&cache_lock);
	return text;
}

static void cache_put(struct cache_key key, const char *text)
{
	struct cache_slot *slot = &cache[key.hash % CACHE_SLOTS];

	pthread_mutex_lock(&cache_lock);
	free(slot->text);
	*slot = (struct cache_slot){ key, strdup(text) };
	pthread_mutex_unlock(&cache_lock);
}

int stacks_symbolise(const struct target *target, const struct evidence *evidence,
		     sd_json_variant **stacks)
{
	struct cache_key key = key_of(target, evidence);
	__autofree char *text = cache_get(key);
	int err;

	if (text)
		return sd_json_parse(text, 0, stacks, NULL, NULL);
	text = malloc(MAX_TEXT);
	if (!text)
		return -ENOMEM;
	err = worker_call(&symbolise_job, target, evidence, sizeof(*evidence), text, MAX_TEXT);
	if (err)
		return err;
	err = sd_json_parse(text, 0, stacks, NULL, NULL);
	if (err >= 0)
		cache_put(key, text);
	return err;
}
