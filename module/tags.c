// SPDX-License-Identifier: GPL-2.0-only
/* The only file of the module with MTE instructions. */
#include <linux/mm.h>
#include <asm/mte.h>

#include "tags.h"
#include "uapi/mtectl.h"

static u8 load_tag(const void *address)
{
	asm volatile(__MTE_PREAMBLE "ldg %0, [%0]" : "+r"(address) : : "memory");
	return FIELD_GET(MTE_TAG_MASK, (unsigned long)address);
}

/*
 * Reads @count tags of the current process through the linear map, without
 * sleeping or faulting. Pages that are absent give MTECTL_TAG_UNKNOWN.
 */
void tags_read_user(unsigned long address, u8 *tags, unsigned int count)
{
	memset(tags, MTECTL_TAG_UNKNOWN, count);

	while (count) {
		unsigned int i, offset = offset_in_page(address);
		unsigned int here = min(count, (PAGE_SIZE - offset) / MTE_GRANULE_SIZE);
		struct page *page;

		if (get_user_page_fast_only(address, 0, &page)) {
			for (i = 0; i < here && page_mte_tagged(page); i++)
				tags[i] = load_tag(page_address(page) + offset +
						   i * MTE_GRANULE_SIZE);
			put_page(page);
		}
		address += here * MTE_GRANULE_SIZE;
		tags += here;
		count -= here;
	}
}
