// SPDX-License-Identifier: GPL-2.0-or-later
/* The library has no imports and no relocations, so loading it is mapping two segments. */
#include <fcntl.h>

#include "elf_file.h"
#include "heap_image.h"
#include "survey.h"

#define IMAGE_PATH PRIVATE_LIBDIR "/libmtectl-heap-attached.so"

static bool needs_relocation(Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_size &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_RELR))
			return true;
	return false;
}

static int read_data(struct heap_image *image, const GElf_Phdr *data, uint64_t control)
{
	uint64_t page = sysconf(_SC_PAGESIZE), slack = data->p_vaddr % page;

	image->data_start = data->p_vaddr - slack;
	image->data_size = (slack + data->p_memsz + page - 1) & -page;
	image->data_filled = slack + data->p_filesz;
	if (control < data->p_vaddr ||
	    control + sizeof(*image->control) > data->p_vaddr + data->p_filesz)
		return -ENOEXEC;

	image->data = calloc(1, image->data_filled);
	if (!image->data)
		return -ENOMEM;
	if (pread(image->fd, image->data + slack, data->p_filesz, (off_t)data->p_offset) !=
	    (ssize_t)data->p_filesz)
		return -ENOEXEC;
	image->control = (struct heap_control *)(image->data + (control - image->data_start));
	return image->control->magic == HEAP_MAGIC && image->control->version == HEAP_VERSION ?
		       0 :
		       -ENOEXEC;
}

static int parse(struct heap_image *image)
{
	__cleanup(elf_endp) Elf *elf = elf_file_open(image->fd);
	GElf_Sym symbols[HEAP_HOOK_COUNT];
	GElf_Phdr code, data, more;
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header) || !elf_file_segment(elf, PT_LOAD, 0, &code) ||
	    !elf_file_segment(elf, PT_LOAD, 1, &data) || elf_file_segment(elf, PT_LOAD, 2, &more) ||
	    code.p_vaddr || code.p_offset || needs_relocation(elf))
		return -ENOEXEC;
	image->code_size = code.p_filesz;

	elf_file_find_exports(elf, hook_names, HEAP_HOOK_COUNT, symbols);
	for (size_t hook = 0; hook < HEAP_HOOK_COUNT; hook++) {
		if (!symbols[hook].st_value)
			return -ENOEXEC;
		image->hooks[hook] = symbols[hook].st_value;
	}
	return read_data(image, &data, header.e_entry);
}

/* The caller frees @image even on failure. */
int heap_image_load(struct heap_image *image, struct failure *failure)
{
	int err;

	image->fd = open(IMAGE_PATH, O_RDONLY | O_CLOEXEC);
	err = image->fd < 0 ? -errno : parse(image);
	if (err)
		return fail(failure, err,
			    "cannot load %s: %m; restart mtectld, or reinstall mtectl", IMAGE_PATH);
	return 0;
}

void heap_image_free(struct heap_image *image)
{
	closep(&image->fd);
	free(TAKE(image->data));
}
