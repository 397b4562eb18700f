// SPDX-License-Identifier: GPL-2.0-or-later
/* A file stands for the memory of a process: plausible metadata amid noise, with words spoilt. */
#include <elf.h>
#include <stddef.h>
#include <sys/mman.h>

#include "abi/layout.h"
#include "abi/pool_layout.h"
#include "fault/diagnose.h"
#include "fuzz.h"

#define MEMORY_SIZE (1UL << 20)
#define LIBRARY (MEMORY_SIZE / 2)
#define POOL (MEMORY_SIZE / 4)
#define METADATA (LIBRARY + 4096)
#define REMOTE(field) ((void *)(METADATA + offsetof(struct metadata, field)))

struct metadata {
	struct heap_unit units[MEMORY_SIZE / HEAP_UNIT];
	struct heap_extent extent;
	uint16_t states[64];
	struct heap_span span;
};

static uint64_t likely_word(void)
{
	static const uint64_t edges[] = { 0, 1, 16, 64, 1ULL << 32, 1ULL << 63, ~0ULL };

	switch (below(8)) {
	case 0:
		return PICK(edges);
	case 1:
		return any_word();
	case 2:
		return below(8) << 32 | below(6);
	case 3:
		return 16 * below(8) << 32 | below(1 << 16);
	default:
		return below(MEMORY_SIZE / 16) * 16;
	}
}

static void spoil(void *memory, size_t size, uint64_t one_in)
{
	for (size_t i = 0; i < size / sizeof(uint64_t); i++)
		if (!below(one_in))
			((uint64_t *)memory)[i] = likely_word();
}

static void plant_metadata(struct metadata *metadata, uint64_t near)
{
	for (size_t i = 0; i < ARRAY_SIZE(metadata->units); i++)
		metadata->units[i] =
			(struct heap_unit){ .span = below(4) ? REMOTE(span) : NULL,
					    .extent = below(2) ? REMOTE(extent) : NULL };
	metadata->extent = (struct heap_extent){ .size = MEMORY_SIZE,
						 .block = near + below(3) * 16 - 16,
						 .block_size = below(200),
						 .state = below(EXTENT_QUARANTINED + 2) };
	for (size_t i = 0; i < ARRAY_SIZE(metadata->states); i++)
		metadata->states[i] = below(4 << SLOT_TAG_SHIFT);
	metadata->span = (struct heap_span){ .start = near - below(8) * 16,
					     .states = REMOTE(states),
					     .slot_size = below(5) * 16,
					     .slot_count = below(ARRAY_SIZE(metadata->states)) };
	spoil(metadata, sizeof(*metadata), 12);
}

static void plant_heap(char *memory, struct mtectl_fault *fault)
{
	struct heap_header *header = (void *)(memory + LIBRARY + sizeof(Elf64_Ehdr));
	struct heap_control *control = (void *)(header + 1);

	((Elf64_Ehdr *)(memory + LIBRARY))->e_entry =
		below(32) ? sizeof(Elf64_Ehdr) : likely_word();
	spoil(control, sizeof(*control), 1);
	*header = (struct heap_header){ HEAP_MAGIC, HEAP_VERSION, sizeof(*header),
					(char *)control - memory, .flags = HEAP_IS_PRELOADED };
	spoil(header, sizeof(*header), 256);
	control->low = 0;
	control->origin = 1;
	control->high = MEMORY_SIZE;
	control->units = REMOTE(units);
	control->errors[0] =
		(struct heap_error){ fault->thread_pointer,
				     mtectl_with_tag(fault->address, below(4)), below(3) };
	spoil(control, sizeof(*control), 24);
	plant_metadata((void *)(memory + METADATA), fault->address);
	if (!below(4))
		fault->address = HEAP_TRAP_ADDRESS(control->origin);
}

static void plant_pool(char *memory)
{
	struct mtectl_pool *pool = (void *)(memory + POOL);

	spoil(pool, sizeof(*pool), 1);
	pool->magic = POOL_MAGIC + below(2);
	pool->version = POOL_VERSION;
}

static char *open_memory(struct target *target)
{
	static struct mapping mappings[] = {
		{ .start = 0, .end = POOL },
		{ .start = POOL, .end = LIBRARY },
		{ LIBRARY, MEMORY_SIZE, .executable = true, .name = "/libmtectl-heap.so" },
	};
	char *memory;

	target->maps = (struct maps){ .items = mappings, .count = ARRAY_SIZE(mappings) };
	target->memory = memfd_create("memory", 0);
	REQUIRE(!ftruncate(target->memory, MEMORY_SIZE));
	memory = mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, target->memory, 0);
	REQUIRE(memory != MAP_FAILED);
	spoil(memory, MEMORY_SIZE, 1);
	return memory;
}

unsigned int fuzz_heap(void)
{
	static struct target target;
	static char *memory;
	struct mtectl_fault fault = { .thread_pointer = 1 };
	struct diagnosis diagnosis;

	if (!memory)
		memory = open_memory(&target);
	fault.address = likely_word();
	fault.pc = likely_word();
	fault.kind = below(MTECTL_FAULT_PAGE + 1);
	fault.pointer_tag = below(below(4) ? 4 : 16);
	plant_heap(memory, &fault);
	plant_pool(memory);

	diagnose(&target, &fault, &diagnosis);
	REQUIRE(diagnosis.cause < CAUSE_COUNT && diagnosis.rival_cause < CAUSE_COUNT);
	return diagnosis.cause;
}
