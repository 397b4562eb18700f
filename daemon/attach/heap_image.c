// SPDX-License-Identifier: GPL-2.0-or-later
/* The library has no imports, so loading it is mapping two segments and adjusting some pointers. */
#include <fcntl.h>
#include <string.h>

#include "attach/find_hooks.h"
#include "attach/heap_image.h"
#include "elf/elf_file.h"

#define IMAGE_PATH PRIVATE_LIBDIR "/libmtectl-heap-attached.so"

static int add_relocations(struct heap_image *image, Elf_Data *table)
{
	size_t count = table ? table->d_size / sizeof(Elf64_Rela) : 0;

	if (!count || image->relocations)
		return -ENOEXEC;
	image->relocations = malloc(table->d_size);
	if (!image->relocations)
		return -ENOMEM;
	memcpy(image->relocations, table->d_buf, table->d_size);
	image->relocation_count = count;
	for (size_t i = 0; i < count; i++)
		if (ELF64_R_TYPE(image->relocations[i].r_info) != R_AARCH64_RELATIVE ||
		    image->relocations[i].r_offset - image->data_start >
			    image->data_filled - sizeof(uint64_t))
			return -ENOEXEC;
	return 0;
}

static int read_relocations(struct heap_image *image, Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	int err = 0;

	while (!err && (section = elf_nextscn(elf, section)))
		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_RELR)
			err = -ENOEXEC;
		else if (header.sh_type == SHT_RELA && header.sh_size)
			err = add_relocations(image, elf_getdata(section, NULL));
	return err;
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
	    code.p_vaddr || code.p_offset)
		return -ENOEXEC;
	image->code_size = code.p_filesz;

	elf_file_find_exports(elf, hook_names, HEAP_HOOK_COUNT, symbols);
	for (size_t hook = 0; hook < HEAP_HOOK_COUNT; hook++) {
		if (!symbols[hook].st_value)
			return -ENOEXEC;
		image->hooks[hook] = symbols[hook].st_value;
	}
	return read_data(image, &data, header.e_entry) ?: read_relocations(image, elf);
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

void heap_image_relocate(struct heap_image *image, uint64_t base)
{
	for (size_t i = 0; i < image->relocation_count; i++)
		memcpy(image->data + (image->relocations[i].r_offset - image->data_start),
		       &(uint64_t){ base + image->relocations[i].r_addend }, sizeof(uint64_t));
}

void heap_image_free(struct heap_image *image)
{
	free(TAKE(image->relocations));
	closep(&image->fd);
	free(TAKE(image->data));
}
