// SPDX-License-Identifier: MIT
/*
 * userfaultfd on a block. Its ioctls refuse tagged addresses, and the pages that they supply have
 * tag 0. Its events name addresses without tags, which handlers subtract from their own pointers.
 */
#include <errno.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hooks/addresses.h"

#define WATCHED_MAX 16
/* _UFFDIO_MOVE, which headers before Linux 6.8 lack. */
#define MOVE_NUMBER 0x05

/* Every request but UFFDIO_API begins with the address that it is about, and ends with its result. */
union request {
	struct uffdio_register registration;
	struct uffdio_copy copy; /* UFFDIO_MOVE has the same fields */
	uint64_t words[8];
};

/* The latest userfaultfd descriptors. They may have been closed since. */
static int watched[WATCHED_MAX];
static unsigned int watched_count;

static int *find_watched(int fd)
{
	size_t count = min_size(__atomic_load_n(&watched_count, __ATOMIC_RELAXED), WATCHED_MAX);

	for (size_t i = 0; i < count; i++)
		if (watched[i] == fd)
			return &watched[i];
	return NULL;
}

static void watch(int fd)
{
	if (!find_watched(fd))
		watched[__atomic_fetch_add(&watched_count, 1, __ATOMIC_RELAXED) % WATCHED_MAX] = fd;
}

/* Makes the call with @request for the program's structure, and gives that the result. */
static long make_request(struct program_call *call, union request *request)
{
	size_t last = _IOC_SIZE(call->arguments[1]) / sizeof(uint64_t) - 1;
	uint64_t *original = (uint64_t *)call->arguments[2];
	long result;

	call->arguments[2] = (uintptr_t)request;
	result = program_call_make(call);
	if (original[last] != request->words[last])
		original[last] = request->words[last];
	return result;
}

/*
 * Tagging has made the pages of a small block present, so they would raise no events. Those that
 * are zero were either never written or discarded, and become absent as the program expects.
 */
static bool prepare_for_missing_pages(const struct block_pages *pages, const uintptr_t *next)
{
	if (block_page_is_replaced(&pages->block, pages->address))
		return pages_stop_checking(pages, next);
	if (!pages_stop_checking(pages, next))
		return false;
	for (uintptr_t page = pages->address; page < pages->address + pages->size;
	     page += heap.page_size)
		if (is_zero(page, heap.page_size))
			os_discard(page, heap.page_size);
	return true;
}

static long register_range(struct program_call *call)
{
	union request request;
	struct uffdio_range *range = &request.registration.range;
	struct block_pages pages;

	if (!copy_argument(&request, call->arguments[2], sizeof(request.registration)) ||
	    !block_pages_find(range->start, range->len, &pages))
		return program_call_make(call);
	if (pages.tag && request.registration.mode & UFFDIO_REGISTER_MODE_MISSING &&
	    !prepare_for_missing_pages(&pages, call->next))
		return program_call_make(call);

	/* The registration must end with the block, or the heap's own accesses would wait for ever. */
	block_pages_set_registered(&pages);
	if (range->start != pages.address)
		watch((int)call->arguments[0]);
	range->start = pages.address;
	return make_request(call, &request);
}

/* The kernel checks tags as it reads the source, so merely dropping the pointer's would not do. */
static long copy_from_block(struct program_call *call, union request *request)
{
	const uintptr_t *next = call->next;
	size_t size = request->copy.len;
	void *bounce =
		NEXT(mmap)(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	long result;

	if (bounce == MAP_FAILED)
		return -1;
	copy_bytes(bounce, (void *)request->copy.src, size);
	request->copy.src = (uintptr_t)bounce;
	result = make_request(call, request);
	NEXT(munmap)(bounce, size);
	return result;
}

/* The kernel has failed the call with EINVAL. Returns -1 again unless a tag was the reason. */
static long retry_untagged(struct program_call *call)
{
	size_t number = _IOC_NR(call->arguments[1]), size = _IOC_SIZE(call->arguments[1]);
	bool has_source = number == _UFFDIO_COPY || number == MOVE_NUMBER;
	struct block_pages source;
	union request request = {};
	uintptr_t target;

	if (number == _UFFDIO_API || size < sizeof(struct uffdio_range) || size > sizeof(request) ||
	    !copy_argument(&request, call->arguments[2], size))
		return -1;
	target = request.words[0];
	request.words[0] = untag_if_ours(target);
	if (!has_source || untag_if_ours(request.copy.src) == request.copy.src)
		return request.words[0] == target ? -1 : make_request(call, &request);

	if (number == _UFFDIO_COPY)
		return copy_from_block(call, &request);
	if (block_pages_find(request.copy.src, request.copy.len, &source) &&
	    pages_stop_checking(&source, call->next))
		request.copy.src = source.address;
	return make_request(call, &request);
}

long userfaultfd_ioctl(struct program_call *call)
{
	unsigned int request = call->arguments[1];
	const uintptr_t *next = call->next;
	long result;

	if (request == UFFDIO_REGISTER)
		return register_range(call);
	/* The handler may be waiting in read() by the time that a block is registered. */
	if (request == UFFDIO_API)
		watch((int)call->arguments[0]);
	/* Trying first keeps the cost off pagers that have nothing to do with blocks. */
	result = program_call_make(call);
	if (result != -1 || _IOC_TYPE(request) != UFFDIO || *NEXT(__errno_location)() != EINVAL)
		return result;
	return retry_untagged(call);
}
REFERENCE(__errno_location);

static NOINLINE int ioctl_slow(int fd, unsigned long request, uintptr_t argument,
			       const uintptr_t *next)
{
	return (int)userfaultfd_ioctl(
		&(struct program_call){ SYS_ioctl, { fd, request, argument }, next });
}

static int hook_ioctl(int fd, unsigned long request, uintptr_t argument, const uintptr_t *next)
{
	if (likely(_IOC_TYPE(request) != UFFDIO))
		return NEXT(ioctl)(fd, request, argument);
	return ioctl_slow(fd, request, argument, next);
}
HOOK(ioctl, 3);

/* The tag bits of the registered block at @address, or 0. */
static uint64_t registered_tag_at(uint64_t address)
{
	struct block_pages pages;

	if (mtectl_tag_of(address) || !block_pages_find(address & -heap.page_size, 1, &pages) ||
	    !block_is_remapped(&pages.block))
		return 0;
	return mtectl_with_tag(0, pages.tag);
}

static void tag_event(struct uffd_msg *message)
{
	uint64_t tag;

	if (message->event == UFFD_EVENT_PAGEFAULT) {
		message->arg.pagefault.address |= registered_tag_at(message->arg.pagefault.address);
	} else if (message->event == UFFD_EVENT_REMOVE || message->event == UFFD_EVENT_UNMAP) {
		tag = registered_tag_at(message->arg.remove.start);
		message->arg.remove.start |= tag;
		message->arg.remove.end |= tag;
	}
}

static void tag_events(int fd, struct uffd_msg *messages, ssize_t size)
{
	int *place = find_watched(fd);

	if (!place || size < 0)
		return;
	/* The descriptor has been closed, and its number reused. */
	if (!size || size % sizeof(*messages) || messages->event < UFFD_EVENT_PAGEFAULT ||
	    messages->event > UFFD_EVENT_UNMAP || messages->reserved3) {
		*place = -1;
		return;
	}
	for (size_t i = 0; i < size / sizeof(*messages); i++)
		tag_event(&messages[i]);
}

long userfaultfd_read(struct program_call *call)
{
	long size = program_call_make(call);

	tag_events((int)call->arguments[0], (void *)call->arguments[1], size);
	return size;
}

/* Other descriptors still get a tail call: a cancelled thread cannot unwind the attached heap. */
static NOINLINE ssize_t read_slow(int fd, void *buffer, size_t size, const uintptr_t *next)
{
	ssize_t got;

	if (!find_watched(fd))
		return NEXT(read)(fd, buffer, size);
	got = NEXT(read)(fd, buffer, size);
	tag_events(fd, buffer, got);
	return got;
}

static ssize_t hook_read(int fd, void *buffer, size_t size, const uintptr_t *next)
{
	if (likely(!watched_count))
		return NEXT(read)(fd, buffer, size);
	return read_slow(fd, buffer, size, next);
}
HOOK(read, 3);
