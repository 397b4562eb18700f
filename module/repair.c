// SPDX-License-Identifier: GPL-2.0-only
/*
 * Lets a correct program live through the tag faults that our heap causes it.
 * There are three kinds, all on small blocks:
 *
 * - The kernel discarded a page of a live block, and the tags with it. They are
 *   put back.
 * - mremap() moved a page out of the heap, to where no pointer has a tag. Its
 *   tags are cleared.
 * - The program strips the tags from its pointers. Its checks are turned off.
 *
 * A process that forges its slot map gains nothing: all that is ever written is
 * its own private memory.
 */
#include <linux/bitfield.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <asm/mte.h>

#include "compat.h"
#include "mode.h"
#include "repair.h"
#include "slot_map.h"
#include "tags.h"

/* A real bug's signal waits for the search, while the other threads run on. */
#define SEARCH_TIMEOUT_MS 2000

/* Makes looking at a page's tags and changing them one step. Protects the variables below. */
static DEFINE_SPINLOCK(repair_lock);
static u64 repair_count;
/* The last fault that found the tags right already. The thread is only compared. */
static const struct task_struct *retried_thread;
static u64 retried_at_count;

/* Gives the process its own copy of the page, even if it has made that read-only. */
static struct page *pin_own_page(unsigned long address)
{
	struct page *page;

	if (pin_user_pages_unlocked(address & PAGE_MASK, 1, &page, FOLL_WRITE | FOLL_FORCE) != 1)
		return NULL;
	if (folio_test_anon(page_folio(page)) && page_has_tags(page))
		return page;
	unpin_user_page(page);
	return NULL;
}

/*
 * The tags may be right because another thread has just repaired them, but also
 * because the address is inexact, as that of DC ZVA may be. Then the same thread
 * comes back with no repair in between.
 */
static bool may_retry(void)
{
	lockdep_assert_held(&repair_lock);
	if (retried_thread == current && retried_at_count == repair_count)
		return false;
	retried_thread = current;
	retried_at_count = repair_count;
	return true;
}

/* Tags the part of @block that is in @page, at @base, and restores a canary there. */
static void retag(struct page *page, unsigned long base, const struct live_block *block, u8 canary)
{
	unsigned long block_end = block->start + block->size;
	unsigned long end = min(ALIGN(block_end, MTE_GRANULE_SIZE), base + PAGE_SIZE);
	unsigned long start = max(block->start, base);

	if (block_end < end)
		memset(page_address(page) + (block_end - base), canary, end - block_end);
	tags_store(page, start - base, end - start, block->tag);
}

static bool restore_tags(const struct mtectl_slot_map *map, unsigned long address,
			 const struct live_block *block)
{
	struct page *page = pin_own_page(address);
	bool repaired;
	u8 found;

	if (!page)
		return false;
	spin_lock(&repair_lock);
	found = tags_load(page, offset_in_page(address));
	if (!found) {
		retag(page, address & PAGE_MASK, block, map->canary);
		repair_count++;
	}
	repaired = !found || (found == block->tag && may_retry());
	spin_unlock(&repair_lock);
	unpin_user_pages_dirty_lock(&page, 1, true);
	return repaired;
}

/* Where an anonymous page was first mapped: mremap() keeps vm_pgoff. 0 for other pages. */
static unsigned long first_address(unsigned long address)
{
	struct vm_area_struct *vma;
	unsigned long first = 0;

	if (mmap_read_lock_killable(current->mm))
		return 0;
	vma = vma_lookup(current->mm, address);
	if (vma && vma_is_anonymous(vma))
		first = (vma->vm_pgoff << PAGE_SHIFT) + (address - vma->vm_start);
	mmap_read_unlock(current->mm);
	return first;
}

static bool clear_tags_if_moved(unsigned long address)
{
	unsigned long first = first_address(address);
	struct mtectl_slot_map map;
	struct page *page;
	bool repaired;

	if (first == address || !slot_map_read(first, &map))
		return false;
	page = pin_own_page(address);
	if (!page)
		return false;
	spin_lock(&repair_lock);
	repaired = tags_load(page, offset_in_page(address));
	if (repaired) {
		tags_store(page, 0, PAGE_SIZE, 0);
		repair_count++;
	} else {
		repaired = may_retry();
	}
	spin_unlock(&repair_lock);
	unpin_user_pages_dirty_lock(&page, 1, true);
	return repaired;
}

static enum repair_outcome allow_stripped_pointers(struct pt_regs *faulted)
{
	bool is_known = mode_has_note(MTE_CTRL_STRIPPED);

	/*
	 * This is a crash handler that looks through memory. PSTATE.TCO lasts
	 * only until it returns, so the access that crashed will fault again.
	 */
	if (mode_has_note(MTE_CTRL_FAULTED)) {
		mode_note_process(MTE_CTRL_STRIPPED);
		faulted->pstate |= PSR_TCO_BIT;
		return REPAIR_DONE;
	}
	/* Of the threads that get here together, only one finds checks to stop. */
	return mode_stop_checks(MTE_CTRL_STRIPPED) && !is_known ? REPAIR_STRIPPED : REPAIR_DONE;
}

enum repair_outcome repair_sync_fault(struct pt_regs *faulted, unsigned long far)
{
	unsigned long address = untagged_addr(far);
	u8 tag = FIELD_GET(MTE_TAG_MASK, far);
	struct mtectl_slot_map map;
	struct live_block block;

	if (!slot_map_read(address, &map))
		return !tag && clear_tags_if_moved(address) ? REPAIR_DONE : REPAIR_NONE;
	if (!tag)
		return allow_stripped_pointers(faulted);
	if (!slot_map_find_block(&map, address, &block) || block.tag != tag)
		return REPAIR_NONE;
	return restore_tags(&map, address, &block) ? REPAIR_DONE : REPAIR_NONE;
}

/* An access after a discard leaves such a page. It may be the zero page, which fast GUP skips. */
static bool is_present_with_tag_0(unsigned long address)
{
	struct page *page;
	bool found;

	if (get_user_pages_unlocked(address, 1, &page, FOLL_NOFAULT | FOLL_FORCE) != 1)
		return false;
	found = !page_has_tags(page) || !tags_load(page, 0);
	put_page(page);
	return found;
}

/*
 * An asynchronous fault has no address, so this searches the heap for a page of
 * a live block that has lost its tags and been touched since. To search at each
 * discard would be too slow, so the process goes on in sync mode.
 */
bool repair_async_fault(void)
{
	unsigned long address, deadline = jiffies + msecs_to_jiffies(SEARCH_TIMEOUT_MS);
	struct mtectl_slot_map map;
	struct live_block block;

	if (!slot_map_read_any(&map))
		return false;
	/* The heap grows downwards. */
	for (address = (map.high - 1) & PAGE_MASK; address >= map.low; address -= PAGE_SIZE) {
		if (time_after(jiffies, deadline) || fatal_signal_pending(current))
			break;
		if (is_present_with_tag_0(address)) {
			if (!slot_map_find_block(&map, address, &block))
				continue;
			mode_make_sync(MTE_CTRL_REPAIRED);
			break;
		}
		if (!slot_map_has_unit(&map, address))
			break;
		cond_resched();
	}
	/* Another thread's search explains this fault too, if that was pending by then. */
	return mode_has_note(MTE_CTRL_REPAIRED) && mode_of_thread(current) == MTECTL_CHECK_SYNC;
}

/*
 * The current thread is about to get SIGSEGV for a real fault. If its handler
 * strips pointers, repair_sync_fault() needs to know that, and their addresses.
 */
void repair_prepare_for_handler(void)
{
	struct mtectl_slot_map map;

	if (!slot_map_read_any(&map))
		return;
	mode_note_thread(MTE_CTRL_FAULTED);
	if (mode_of_thread(current) != MTECTL_CHECK_SYNC)
		mode_make_sync(0);
}
