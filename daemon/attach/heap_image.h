/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The attached heap's library, made ready for an address in another process. */
#ifndef ATTACH_HEAP_IMAGE_H
#define ATTACH_HEAP_IMAGE_H

#include "abi/header.h"
#include "base/failure.h"
#include "inspect/elf_view.h"

/* Positions are relative to @base. */
struct heap_image {
	int fd;
	struct elf_view view;
	uint64_t base;
	uint64_t code_size; /* from position and file offset 0 */
	uint64_t data_start, data_size;
	/* The initialised part of the data, with the header in it. */
	char *data;
	size_t data_filled;
	struct heap_header *header;
};

#define HEAP_IMAGE_NONE ((struct heap_image){ .fd = -1 })

/* The caller frees @image even on failure. */
int heap_image_load(struct heap_image *image, struct failure *failure);
/* Makes the data right for a library at @base. */
void heap_image_relocate(struct heap_image *image, uint64_t base);
/* Where an address of the process is in the data, or NULL. */
void *heap_image_data_at(const struct heap_image *image, uint64_t address, size_t size);
/* A memory_read_fn for a struct heap_image. */
bool heap_image_read(void *image, uint64_t address, void *buffer, size_t size);
void heap_image_free(struct heap_image *image);

#endif
