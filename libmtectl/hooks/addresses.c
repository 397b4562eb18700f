// SPDX-License-Identifier: MIT
/*
 * The system calls that refuse a tagged address, or that replace a block's pages: mmap(), munmap(),
 * mremap(), shmat(), shmdt() and prctl(). The kernel gets the address without its tag, and the
 * program gets its own pointer back. A pointer that is stale, or whose range overruns its block, is
 * passed on with its tag, so that the kernel refuses it.
 *
 * Each hook passes on what is not ours with a tail call. hook_syscall() covers the same calls.
 */
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "heap/advice.h"
#include "hooks/addresses.h"

#define MM_MAP_ADDRESSES (offsetof(struct prctl_mm_map, auxv) / sizeof(uint64_t))

long program_call_make(const struct program_call *call)
{
	const uintptr_t *next = call->next, *x = call->arguments;

	return NEXT(syscall)(call->number, x[0], x[1], x[2], x[3], x[4], x[5]);
}

bool copy_argument(void *to, uintptr_t from, size_t size)
{
	if (!os_is_readable(from) || !os_is_readable(from + size - sizeof(uint64_t)))
		return false;
	copy_bytes(to, (void *)from, size);
	return true;
}

/*
 * mremap() swaps the copy in, so other threads always read the right bytes. One that writes
 * meanwhile could lose its write, but the caller is about to move the pages or take over their faults.
 */
static bool replace_with_copy(const struct block_pages *pages, const uintptr_t *next)
{
	uint64_t checks;
	void *copy;

	for (size_t offset = 0; offset < pages->size; offset += heap.page_size)
		if (!os_is_readable(block_pages_pointer(pages) + offset))
			return false;
	copy = NEXT(mmap)(NULL, pages->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	if (copy == MAP_FAILED)
		return false;
	/* The last page may hold the guard. */
	checks = mtectl_checks_suspend();
	copy_bytes(copy, (void *)pages->address, pages->size);
	mtectl_checks_restore(checks);
	if (NEXT(mremap)(copy, pages->size, pages->size, MREMAP_MAYMOVE | MREMAP_FIXED,
			 pages->address) == MAP_FAILED) {
		NEXT(munmap)(copy, pages->size);
		return false;
	}
	block_pages_set_replaced(pages);
	return true;
}

bool pages_stop_checking(const struct block_pages *pages, const uintptr_t *next)
{
	uintptr_t end = pages->address + pages->size;
	struct block_pages run = *pages;

	/* Pages that the program has replaced already, with a file perhaps, must stay. */
	for (; run.address < end; run.address += run.size + heap.page_size) {
		run.size = 0;
		while (run.address + run.size < end &&
		       !block_page_is_replaced(&run.block, run.address + run.size))
			run.size += heap.page_size;
		if (run.size && !replace_with_copy(&run, next))
			return false;
	}
	return true;
}

/* For mmap() and shmat(), which are to map @size bytes where the argument at @index points. */
static long map_over(struct program_call *call, size_t index, size_t size)
{
	uintptr_t pointer = call->arguments[index];
	struct block_pages pages;
	long result;

	if (!block_pages_find(pointer, size, &pages))
		return program_call_make(call);
	call->arguments[index] = pages.address;
	result = program_call_make(call);
	/* A MAP_FIXED that fails may have unmapped the old pages. */
	if (result == (long)pages.address ||
	    (result == -1 && !os_is_readable(block_pages_pointer(&pages))))
		block_pages_set_replaced(&pages);
	return result == (long)pages.address ? (long)pointer : result;
}

static long call_munmap(struct program_call *call)
{
	long result = program_call_make(call);
	struct block_pages pages;

	if (!result && block_pages_find(call->arguments[0], call->arguments[1], &pages))
		block_pages_set_replaced(&pages);
	return result;
}

static long call_mremap(struct program_call *call)
{
	uintptr_t *x = call->arguments, source = x[0], target = x[4];
	struct block_pages from, to;
	bool from_block = block_pages_find(source, x[1], &from);
	bool to_block = x[3] & MREMAP_FIXED && block_pages_find(target, x[2], &to);
	long result;

	/* Tags move with their pages, and would not match the pointer to the new place. */
	if (from_block && (from.tag || (to_block && to.tag)))
		pages_stop_checking(&from, call->next);
	if (to_block)
		x[4] = to.address;
	result = program_call_make(call);
	if (result == -1)
		return result;

	if (from_block)
		block_pages_set_replaced(&from);
	if (to_block) {
		block_pages_set_replaced(&to);
		return (long)target;
	}
	return from_block && result == (long)from.address ? (long)source : result;
}

static long call_shmat(struct program_call *call)
{
	const uintptr_t *next = call->next;
	uintptr_t *x = call->arguments;
	struct shmid_ds segment;

	if (!heap_owns((void *)x[1]) || NEXT(syscall)(SYS_shmctl, x[0], IPC_STAT, &segment))
		return program_call_make(call);
	if (x[2] & SHM_RND)
		x[1] &= -heap.page_size;
	return map_over(call, 1, segment.shm_segsz);
}

static long call_prctl(struct program_call *call)
{
	uint64_t map[sizeof(struct prctl_mm_map) / sizeof(uint64_t)];
	uintptr_t *x = call->arguments;
	int option = (int)x[0], field = (int)x[1];

	if (option == PR_SET_VMA || (option == PR_SET_MM && field <= PR_SET_MM_ENV_END)) {
		x[2] = untag_if_ours(x[2]);
	} else if (option == PR_SET_MM && field == PR_SET_MM_MAP && x[3] == sizeof(map) &&
		   copy_argument(map, x[2], sizeof(map))) {
		for (size_t i = 0; i < MM_MAP_ADDRESSES; i++)
			map[i] = untag_if_ours(map[i]);
		x[2] = (uintptr_t)map;
	}
	return program_call_make(call);
}

static NOINLINE long translate(long number, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,
			       uintptr_t e, uintptr_t f, const uintptr_t *next)
{
	struct program_call call = { number, { a, b, c, d, e, f }, next };

	switch (number) {
	case SYS_mmap:
		return map_over(&call, 0, b);
	case SYS_munmap:
		return call_munmap(&call);
	case SYS_mremap:
		return call_mremap(&call);
	case SYS_shmat:
		return call_shmat(&call);
	case SYS_shmdt:
		call.arguments[0] = untag_if_ours(a);
		return program_call_make(&call);
	case SYS_prctl:
		return call_prctl(&call);
	case SYS_ioctl:
		return userfaultfd_ioctl(&call);
	case SYS_read:
		return userfaultfd_read(&call);
	default:
		return program_call_make(&call);
	}
}

/* What hooks/madvise.c notes for libc's wrappers. */
static NOINLINE long advise(long number, void *start, size_t size, int argument,
			    const uintptr_t *next)
{
	long err = NEXT(syscall)(number, start, size, (long)argument);

	if (!heap_owns(start))
		return err;
	if (number == SYS_madvise && advice_is_lasting(argument))
		advice_note(start, size, argument);
	else if (number != SYS_madvise && !err)
		advice_note_lock(start, size);
	return err;
}

static long hook_syscall(long number, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,
			 uintptr_t e, uintptr_t f, const uintptr_t *next)
{
	/* Nearly all calls are these, from runtimes' locks. */
	if (likely(number == SYS_futex))
		return NEXT(syscall)(number, a, b, c, d, e, f);
	switch (number) {
	case SYS_mmap:
	case SYS_munmap:
	case SYS_mremap:
	case SYS_shmat:
	case SYS_shmdt:
	case SYS_prctl:
	case SYS_ioctl:
	case SYS_read:
		return translate(number, a, b, c, d, e, f, next);
	case SYS_madvise:
	case SYS_mlock:
	case SYS_mlock2:
		return advise(number, (void *)a, b, (int)c, next);
	default:
		return NEXT(syscall)(number, a, b, c, d, e, f);
	}
}
HOOK(syscall, 7);

static void *hook_mmap(void *start, size_t size, int prot, int flags, int fd, off_t offset,
		       const uintptr_t *next)
{
	if (likely(!start || !heap_owns(start)))
		return NEXT(mmap)(start, size, prot, flags, fd, offset);
	return (void *)translate(SYS_mmap, (uintptr_t)start, size, prot, flags, fd, offset, next);
}
HOOK(mmap, 6);

static int hook_munmap(void *start, size_t size, const uintptr_t *next)
{
	if (likely(!heap_owns(start)))
		return NEXT(munmap)(start, size);
	return (int)translate(SYS_munmap, (uintptr_t)start, size, 0, 0, 0, 0, next);
}
HOOK(munmap, 2);

static void *hook_mremap(void *start, size_t size, size_t new_size, int flags, void *target,
			 const uintptr_t *next)
{
	/* Otherwise the caller has left @target out. */
	if (!(flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)))
		target = NULL;
	if (likely(!heap_owns(start) && !heap_owns(target)))
		return NEXT(mremap)(start, size, new_size, flags, target);
	return (void *)translate(SYS_mremap, (uintptr_t)start, size, new_size, flags,
				 (uintptr_t)target, 0, next);
}
HOOK(mremap, 5);

static void *hook_shmat(int id, const void *start, int flags, const uintptr_t *next)
{
	if (!heap_owns(start))
		return NEXT(shmat)(id, start, flags);
	return (void *)translate(SYS_shmat, id, (uintptr_t)start, flags, 0, 0, 0, next);
}
HOOK(shmat, 3);

static int hook_shmdt(const void *start, const uintptr_t *next)
{
	return NEXT(shmdt)((void *)untag_if_ours((uintptr_t)start));
}
HOOK(shmdt, 1);

static int hook_prctl(int option, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,
		      const uintptr_t *next)
{
	if (likely(option != PR_SET_MM && option != PR_SET_VMA))
		return NEXT(prctl)(option, a, b, c, d);
	return (int)translate(SYS_prctl, option, a, b, c, d, 0, next);
}
HOOK(prctl, 5);
