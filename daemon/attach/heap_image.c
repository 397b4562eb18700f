// SPDX-License-Identifier: GPL-2.0-or-later
/* The library has no imports, so loading it is mapping two segments and adjusting some pointers. */
#include <fcntl.h>
#include <string.h>

#include "attach/heap_image.h"
#include "base/cleanup.h"

#define IMAGE_PATH PRIVATE_LIBDIR "/libmtectl-heap-attached.so"

void *heap_image_data_at(const struct heap_image *image, uint64_t address, size_t size)
{
	uint64_t offset = address - image->base - image->data_start;

	return offset <= image->data_filled && size <= image->data_filled - offset ?
		       image->data + offset :
		       NULL;
}

bool heap_image_read(void *data, uint64_t address, void *buffer, size_t size)
{
	const struct heap_image *image = data;
	uint64_t position = address - image->base;
	const void *bytes;

	/* What follows the initialised data is zero. */
	if (position >= image->data_start + image->data_filled) {
		memset(buffer, 0, size);
		return position + size <= image->data_start + image->data_size;
	}
	if (position < image->code_size)
		bytes = elf_view_at(&image->view, position, size, 1);
	else
		bytes = heap_image_data_at(image, address, size);
	if (bytes)
		memcpy(buffer, bytes, size);
	return bytes;
}

static bool apply_relocations(struct heap_image *image, const Elf64_Shdr *section)
{
	const Elf64_Rela *table = elf_view_at(&image->view, section->sh_offset, section->sh_size,
					      _Alignof(Elf64_Rela));

	for (size_t i = 0; table && i < section->sh_size / sizeof(*table); i++) {
		void *place = heap_image_data_at(image, image->base + table[i].r_offset,
						 sizeof(uint64_t));

		if (!place || ELF64_R_TYPE(table[i].r_info) != R_AARCH64_RELATIVE)
			return false;
		memcpy(place, &(uint64_t){ image->base + table[i].r_addend }, sizeof(uint64_t));
	}
	return table;
}

static bool relocate(struct heap_image *image)
{
	for (size_t i = 0; i < image->view.section_count; i++) {
		const Elf64_Shdr *section = &image->view.sections[i];

		if (section->sh_type == SHT_RELR ||
		    (section->sh_type == SHT_RELA && !apply_relocations(image, section)))
			return false;
	}
	return true;
}

static int parse(struct heap_image *image)
{
	const struct elf_view *view = &image->view;
	const Elf64_Phdr *code = elf_view_segment(view, PT_LOAD, 0);
	const Elf64_Phdr *data = elf_view_segment(view, PT_LOAD, 1);
	uint64_t page = sysconf(_SC_PAGESIZE), slack;
	const void *contents;

	if (!code || !data || elf_view_segment(view, PT_LOAD, 2) || code->p_vaddr || code->p_offset)
		return -ENOEXEC;
	contents = elf_view_at(view, data->p_offset, data->p_filesz, 1);
	if (!contents)
		return -ENOEXEC;

	slack = data->p_vaddr % page;
	image->code_size = code->p_filesz;
	image->data_start = data->p_vaddr - slack;
	image->data_size = (slack + data->p_memsz + page - 1) & -page;
	image->data_filled = slack + data->p_filesz;
	image->data = calloc(1, image->data_filled);
	if (!image->data)
		return -ENOMEM;
	memcpy(image->data + slack, contents, data->p_filesz);

	image->header = heap_image_data_at(image, ((const Elf64_Ehdr *)view->bytes)->e_entry,
					   sizeof(*image->header));
	if (!image->header || image->header->magic != HEAP_MAGIC ||
	    image->header->size < sizeof(*image->header) || !relocate(image))
		return -ENOEXEC;
	return 0;
}

int heap_image_load(struct heap_image *image, struct failure *failure)
{
	int err;

	image->fd = open(IMAGE_PATH, O_RDONLY | O_CLOEXEC);
	if (image->fd < 0)
		err = -errno;
	else
		err = elf_view_open(image->fd, &image->view) ? parse(image) : -ENOEXEC;
	if (err)
		return fail(failure, err, "cannot load %s: %m; reinstall mtectl", IMAGE_PATH);
	return 0;
}

/* heap_image_load() has shown that this works. */
void heap_image_relocate(struct heap_image *image, uint64_t base)
{
	image->base = base;
	relocate(image);
}

void heap_image_free(struct heap_image *image)
{
	if (image->view.bytes)
		elf_view_close(&image->view);
	closep(&image->fd);
	free(TAKE(image->data));
}
