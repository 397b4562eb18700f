// SPDX-License-Identifier: MIT
/* The objects in a process, as the preloaded heap sees them. */
#include <link.h>
#include <sys/auxv.h>

#include "preload/examine.h"
#include "preload/objects.h"

struct examination {
	size_t skip;
	uint32_t options;
	unsigned int component;
};

static unsigned long long loads_seen;

static bool holds(const struct dl_phdr_info *object, const void *address)
{
	for (const Elf64_Phdr *segment = object->dlpi_phdr;
	     segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
		if (segment->p_type == PT_LOAD &&
		    (uintptr_t)address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
			return true;
	return false;
}

/* Every process has these, so skipping them makes every start quicker. */
static bool is_known(const struct dl_phdr_info *object)
{
	return holds(object, &heap) || holds(object, getauxval) ||
	       holds(object, (void *)getauxval(AT_BASE)) ||
	       holds(object, (void *)getauxval(AT_SYSINFO_EHDR));
}

static int examine(struct dl_phdr_info *object, size_t size, void *data)
{
	struct examination *examination = data;

	if (examination->skip)
		examination->skip--;
	else if (!is_known(object))
		examination->component =
			examine_object(object->dlpi_name, object->dlpi_addr, examination->options);
	return examination->component != 0;
}

struct census {
	size_t objects;
	unsigned long long loads;
};

static int count(struct dl_phdr_info *object, size_t size, void *data)
{
	struct census *census = data;

	census->objects++;
	census->loads = object->dlpi_adds;
	return census->loads == loads_seen;
}

/* New objects join the end of the list. Those that have left again only widen the search. */
unsigned int objects_examine(uint32_t options)
{
	struct examination examination = { .options = options };
	struct census census = {};

	if (dl_iterate_phdr(count, &census))
		return 0;
	examination.skip = census.objects - min_size(census.loads - loads_seen, census.objects);
	loads_seen = census.loads;
	dl_iterate_phdr(examine, &examination);
	return examination.component;
}

struct search {
	const void *address;
	const void *found;
};

static int search_object(struct dl_phdr_info *object, size_t size, void *data)
{
	struct search *search = data;

	if (holds(object, search->address))
		search->found = object->dlpi_phdr;
	return !!search->found;
}

const void *object_of(const void *address)
{
	struct search search = { address, NULL };

	dl_iterate_phdr(search_object, &search);
	return search.found;
}
