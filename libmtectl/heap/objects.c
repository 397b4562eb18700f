// SPDX-License-Identifier: MIT
/* Does for the preloaded heap what the daemon's survey does for the attached one. */
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "components.h"
#include "control.h"
#include "objects.h"
#include "patch.h"

struct examination {
	size_t skip;
	bool force;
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
	struct optional_functions functions;
	struct elf_view view;
	bool found = false;
	int fd;

	if (examination->skip) {
		examination->skip--;
		return 0;
	}
	fd = is_known(object) ? -1 :
				open(*object->dlpi_name ? object->dlpi_name : "/proc/self/exe",
				     O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	if (elf_view_open(fd, &view)) {
		examination->component = examination->force ? 0 : component_find(&view);
		found = !examination->component &&
			optional_find(&view, object->dlpi_addr, &functions);
		elf_view_close(&view);
	}
	close(fd);
	/* Only now: the view lay beside the object, where the veneers have to go. */
	if (found)
		patch_in(&functions);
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
unsigned int objects_examine(bool force)
{
	struct examination examination = { .force = force };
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
