/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds small blocks of the current process's tagging heap. Everything here may sleep. */
#ifndef MTECTL_SLOT_MAP_H
#define MTECTL_SLOT_MAP_H

#include "uapi/mtectl.h"

struct live_block {
	unsigned long start, size;
	u8 tag;
};

bool slot_map_read(unsigned long address, struct mtectl_slot_map *map);
bool slot_map_read_any(struct mtectl_slot_map *map);
bool slot_map_has_unit(const struct mtectl_slot_map *map, unsigned long address);
bool slot_map_find_block(const struct mtectl_slot_map *map, unsigned long address,
			 struct live_block *block);

#endif
