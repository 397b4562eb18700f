// SPDX-License-Identifier: GPL-2.0-only
/* Reads and writes the tags of a process's memory. No other file has MTE instructions. */
#include <linux/mm.h>
#include <linux/uaccess.h>
#include <asm/mte.h>

#include "compat.h"
#include "tags.h"
#include "uapi/mtectl.h"

/* This and tags_store() go through the linear map, and need page_has_tags(). */
u8 tags_load(struct page *page, size_t offset)
{
	const void *address = page_address(page) + offset;

	asm volatile(__MTE_PREAMBLE "ldg %0, [%0]" : "+r"(address) : : "memory");
	return FIELD_GET(MTE_TAG_MASK, (unsigned long)address);
}

void tags_store(struct page *page, size_t offset, size_t size, u8 tag)
{
	u64 source = FIELD_PREP(MTE_TAG_MASK, (u64)tag);
	void *address = page_address(page) + offset;
	size_t done;

	for (done = 0; done < size; done += MTE_GRANULE_SIZE)
		asm volatile(__MTE_PREAMBLE "stg %0, [%1]"
			     :
			     : "r"(source), "r"(address + done)
			     : "memory");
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
			for (i = 0; i < here && page_has_tags(page); i++)
				tags[i] = tags_load(page, offset + i * MTE_GRANULE_SIZE);
			put_page(page);
		}
		address += here * MTE_GRANULE_SIZE;
		tags += here;
		count -= here;
	}
}

/*
 * STGP has no unprivileged form, and so ignores protection keys. This store
 * obeys them. It is unchecked because the memory still has its old tag.
 */
static __always_inline int probe_page(void __user *to)
{
	u64 tco, stored = 0;

	/* clang-format off */
	asm volatile(__MTE_PREAMBLE
		"	mrs	%1, tco\n"
		"	msr	tco, #1\n"
		"1:	sttrb	wzr, [%2]\n"
		"	mov	%0, #1\n"
		"2:	msr	tco, %1\n"
		_ASM_EXTABLE_UACCESS(1b, 2b)
		: "+&r"(stored), "=&r"(tco) : "r"(to) : "memory");
	/* clang-format on */
	return stored ? 0 : -EFAULT;
}

static __always_inline int store_units(void __user *to, const void *from, size_t size)
{
	u64 low, high;

	/* clang-format off */
	asm volatile(__MTE_PREAMBLE
		"1:	.set	.Lat, 0\n"
		"	.rept	%[unit] / 16\n"
		"	ldp	%[low], %[high], [%[from], .Lat]\n"
		"2:	stgp	%[low], %[high], [%[to], .Lat]\n"
		_ASM_EXTABLE_UACCESS(2b, 3f)
		"	.set	.Lat, .Lat + 16\n"
		"	.endr\n"
		"	add	%[from], %[from], %[unit]\n"
		"	add	%[to], %[to], %[unit]\n"
		"	subs	%[size], %[size], %[unit]\n"
		"	b.ne	1b\n"
		"3:\n"
		: [to] "+r"(to), [from] "+r"(from), [size] "+r"(size),
		  [low] "=&r"(low), [high] "=&r"(high)
		: [unit] "i"(MTECTL_COPY_UNIT)
		: "memory", "cc");
	/* clang-format on */
	return size ? -EFAULT : 0;
}

/*
 * Stores data and the tag of @to together. @to is aligned to a granule, and
 * @size is a multiple of MTECTL_COPY_UNIT, not 0. Page faults may sleep.
 */
int tags_copy_to_user(void __user *to, const void *from, size_t size)
{
	size_t at;
	int err = 0;

	might_fault();
	if (!access_ok(to, size))
		return -EFAULT;
	to = uaccess_mask_ptr(to);

	uaccess_enable_privileged();
	for (at = 0; at < size && !err; at += PAGE_SIZE - offset_in_page(to + at))
		err = probe_page(to + at);
	if (!err)
		err = store_units(to, from, size);
	uaccess_disable_privileged();
	return err;
}
