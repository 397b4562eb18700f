// SPDX-License-Identifier: GPL-2.0-or-later
/* Loads and pins the program that captures faults, and reads and writes its maps. */
#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/hash.h"
#include "kernel/capture.h"

#include "bpf/faults.skel.h"
#include "bpf/holds.skel.h"

#define PINS "/sys/fs/bpf/mtectl"
/* mtectl-probes.service removes this, which lets the module go. */
#define LINK_PIN PINS "/link"
#define MAP_PIN(name) PINS "/" name "-" STRINGIFY(RECORDS_LAYOUT)

DEFINE_CLEANUP(struct capture *, capture_close)
DEFINE_CLEANUP(struct faults_bpf *, faults_bpf__destroy)

static uint64_t hash_program(void)
{
	size_t size;
	const void *bytes = faults_bpf__elf_bytes(&size);

	return hash_bytes(0, bytes, size);
}

static int open_maps(struct capture *capture)
{
	void *state;

	capture->records = bpf_obj_get(MAP_PIN("records"));
	capture->notes = bpf_obj_get(MAP_PIN("notes"));
	capture->sites = bpf_obj_get(MAP_PIN("sites"));
	capture->notices = bpf_obj_get(MAP_PIN("notices"));
	capture->state_map = bpf_obj_get(MAP_PIN("state"));
	if (capture->records < 0 || capture->notes < 0 || capture->sites < 0 ||
	    capture->notices < 0 || capture->state_map < 0)
		return -ENOENT;

	state = mmap(NULL, sizeof(*capture->state), PROT_READ | PROT_WRITE, MAP_SHARED,
		     capture->state_map, 0);
	if (state == MAP_FAILED)
		return -ENOMEM;
	capture->state = state;
	if (!capture->state->epoch &&
	    getrandom(&capture->state->epoch, sizeof(capture->state->epoch), 0) < 0)
		return -errno;
	return 0;
}

static void close_maps(struct capture *capture)
{
	if (capture->state)
		munmap(TAKE(capture->state), sizeof(*capture->state));
	closep(&capture->records);
	closep(&capture->notes);
	closep(&capture->sites);
	closep(&capture->notices);
	closep(&capture->state_map);
}

/* libbpf then takes over the maps that are pinned already, and pins the others. */
static int set_pin_paths(struct faults_bpf *bpf)
{
	if (bpf_map__set_pin_path(bpf->maps.records, MAP_PIN("records")) ||
	    bpf_map__set_pin_path(bpf->maps.notes, MAP_PIN("notes")) ||
	    bpf_map__set_pin_path(bpf->maps.sites, MAP_PIN("sites")) ||
	    bpf_map__set_pin_path(bpf->maps.notices, MAP_PIN("notices")) ||
	    bpf_map__set_pin_path(bpf->maps.state, MAP_PIN("state")))
		return -errno;
	return 0;
}

/* Replaces the program of another version. The maps are kept, with what is in them. */
static int load_program(struct capture *capture)
{
	__cleanup(faults_bpf__destroyp) struct faults_bpf *bpf = faults_bpf__open();
	int err;

	if (!bpf || (mkdir(PINS, 0700) && errno != EEXIST))
		return -errno;
	close_maps(capture);
	err = set_pin_paths(bpf);
	if (err)
		return err;
	err = faults_bpf__load(bpf);
	if (err)
		return err;
	err = open_maps(capture);
	if (err)
		return err;

	unlink(LINK_PIN);
	err = faults_bpf__attach(bpf);
	if (err)
		return err;
	err = bpf_link__pin(bpf->links.capture_fault, LINK_PIN);
	if (err)
		return err;
	capture->state->program = hash_program();
	return 0;
}

/* Counts anew, since the last daemon may have been killed between a deletion and its count. */
static int count_shares(struct capture *capture)
{
	__autofree uint64_t *keys = malloc(MAX_SITES * sizeof(*keys));
	struct share *shares = capture->state->shares;
	struct fault_record record;
	struct site site;

	if (!keys)
		return -ENOMEM;
	memset(shares, 0, sizeof(capture->state->shares));
	for (size_t i = capture_list(capture->records, keys, MAX_RECORDS); i--;)
		if (!bpf_map_lookup_elem(capture->records, &keys[i], &record))
			__atomic_fetch_add(&shares[share_of(record.user)].records, 1,
					   __ATOMIC_RELAXED);
	for (size_t i = capture_list(capture->sites, keys, MAX_SITES); i--;)
		if (!bpf_map_lookup_elem(capture->sites, &keys[i], &site))
			__atomic_fetch_add(&shares[share_of(site.user)].sites, 1, __ATOMIC_RELAXED);
	return 0;
}

int capture_open(struct capture **capture)
{
	__cleanup(capture_closep) struct capture *opened = calloc(1, sizeof(*opened));
	int err = 0;

	if (!opened)
		return -ENOMEM;
	if (open_maps(opened) || access(LINK_PIN, F_OK) || opened->state->program != hash_program())
		err = load_program(opened);
	if (err)
		return err;
	err = count_shares(opened);
	if (err)
		return err;
	*capture = TAKE(opened);
	return 0;
}

void capture_close(struct capture *capture)
{
	if (!capture)
		return;
	capture_stop_holding(capture);
	close_maps(capture);
	free(capture);
}

int capture_start_holding(struct capture *capture)
{
	int err;

	capture->holds = holds_bpf__open();
	if (!capture->holds)
		return -errno;
	/* A module that was loaded since numbers its holds from the start. */
	memset(capture->state->holds, 0, sizeof(capture->state->holds));
	err = bpf_map__reuse_fd(capture->holds->maps.state, capture->state_map);
	if (err)
		return err;
	err = holds_bpf__load(capture->holds);
	if (err)
		return err;
	return holds_bpf__attach(capture->holds);
}

void capture_stop_holding(struct capture *capture)
{
	holds_bpf__destroy(TAKE(capture->holds));
}

void capture_write_notes(struct capture *capture, uint64_t id, const void *notes, size_t size)
{
	char value[RECORD_NOTES] = {};

	memcpy(value, notes, size);
	bpf_map_update_elem(capture->notes, &id, value, BPF_ANY);
}

bool capture_read_notes(struct capture *capture, uint64_t id, void *notes, size_t size)
{
	char value[RECORD_NOTES];

	if (bpf_map_lookup_elem(capture->notes, &id, value))
		return false;
	memcpy(notes, value, size);
	return true;
}

void capture_count_dropped(struct capture *capture, int64_t change)
{
	__atomic_fetch_add(&capture->state->dropped, change, __ATOMIC_RELAXED);
}

void capture_delete_record(struct capture *capture, uint64_t id, uint32_t user)
{
	/* The notes go first, since nothing would find them without their record. */
	bpf_map_delete_elem(capture->notes, &id);
	if (!bpf_map_delete_elem(capture->records, &id))
		__atomic_fetch_sub(&capture->state->shares[share_of(user)].records, 1,
				   __ATOMIC_RELAXED);
}

bool capture_delete_site(struct capture *capture, uint64_t key, const struct site *site)
{
	if (bpf_map_delete_elem(capture->sites, &key))
		return false;
	__atomic_fetch_sub(&capture->state->shares[share_of(site->user)].sites, 1,
			   __ATOMIC_RELAXED);
	return true;
}

static int compare_keys(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

size_t capture_list(int map, uint64_t *keys, size_t room)
{
	size_t count = 0;

	while (count < room &&
	       !bpf_map_get_next_key(map, count ? &keys[count - 1] : NULL, &keys[count]))
		count++;
	qsort(keys, count, sizeof(*keys), compare_keys);
	return count;
}
