/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef ATTACH_HEAP_IMAGE_H
#define ATTACH_HEAP_IMAGE_H

#include <elf.h>

#include "abi/layout.h"
#include "base/failure.h"

/* The attached heap's library. Positions are relative to where it is loaded. */
struct heap_image {
	int fd;
	uint64_t code_size; /* from position and file offset 0 */
	uint64_t data_start, data_size;
	/* The initialised part of the data, with the control block in it. */
	char *data;
	size_t data_filled;
	struct heap_control *control;
	Elf64_Rela *relocations;
	size_t relocation_count;
	uint64_t hooks[HEAP_HOOK_COUNT];
};

#define HEAP_IMAGE_NONE ((struct heap_image){ .fd = -1 })

int heap_image_load(struct heap_image *image, struct failure *failure);
/* Makes the data right for a library at @base. */
void heap_image_relocate(struct heap_image *image, uint64_t base);
void heap_image_free(struct heap_image *image);

#endif
