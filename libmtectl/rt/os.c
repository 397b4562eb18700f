// SPDX-License-Identifier: MIT
/* The heap's system calls, each wrapped in what it is for. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/prctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

#include "rt/os.h"
#include "rt/system_call.h"

#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

/* Unreserved, or one merged mapping larger than RAM would make fork() fail. */
bool os_map(uintptr_t address, size_t size, enum os_memory kind)
{
	int prot = PROT_READ | PROT_WRITE | (kind == OS_BLOCKS ? PROT_MTE : 0);

	return CALL(mmap, address, size, prot, ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE,
		    -1) == (long)address;
}

bool os_replace(uintptr_t address, size_t size)
{
	return CALL(mmap, address, size, PROT_READ | PROT_WRITE | PROT_MTE,
		    ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1) == (long)address;
}

bool os_unmap(uintptr_t address, size_t size)
{
	return !CALL(munmap, address, size);
}

bool os_move(uintptr_t from, size_t size, uintptr_t to, size_t new_size)
{
	return CALL(mremap, from, size, new_size, MREMAP_MAYMOVE | MREMAP_FIXED, to) == (long)to;
}

/*
 * /proc may be out of reach. But only strict overcommit ignores MAP_NORESERVE, so only there does a
 * page with that flag merge with one without. And mremap() lengthens nothing but a single mapping.
 */
bool os_commit_is_strict(uintptr_t scratch, size_t page_size)
{
	bool merged;

	if (!os_map(scratch, page_size, OS_METADATA))
		return false;
	CALL(mmap, scratch + page_size, page_size, PROT_READ | PROT_WRITE,
	     ANONYMOUS | MAP_FIXED_NOREPLACE, -1);
	merged = CALL(mremap, scratch, 2 * page_size, 3 * page_size, 0) == (long)scratch;
	os_unmap(scratch, 3 * page_size);
	return merged;
}

static bool has_rlimit(int resource)
{
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };

	CALL(prlimit64, 0, resource, 0, (uintptr_t)&limit);
	return limit.rlim_cur != RLIM_INFINITY;
}

bool os_has_mapping_rlimit(void)
{
	return has_rlimit(RLIMIT_AS) || has_rlimit(RLIMIT_DATA);
}

void os_advise(uintptr_t address, size_t size, int advice)
{
	CALL(madvise, address, size, advice);
}

void os_unlock(uintptr_t address, size_t size)
{
	CALL(munlock, address, size);
}

bool os_prefault(uintptr_t address, size_t size)
{
	return !CALL(madvise, address, size, MADV_POPULATE_READ);
}

/* Asks the kernel's overcommit policy, which os_map() gets round. */
bool os_can_commit(size_t size)
{
	long address = CALL(mmap, 0, size, PROT_READ | PROT_WRITE, ANONYMOUS, -1);

	if (address < 0)
		return false;
	os_unmap(address, size);
	return true;
}

/* Resets contents and tags to 0. Fails on locked memory. */
bool os_discard(uintptr_t address, size_t size)
{
	return !CALL(madvise, address, size, MADV_DONTNEED);
}

/* PROT_MTE stays on either way. The mark lets a fault be recorded while no daemon runs. */
bool os_seal(uintptr_t address, size_t size, bool sealed)
{
	long err =
		CALL(mprotect, address, size, sealed ? MTECTL_PROT_TRAP : PROT_READ | PROT_WRITE);

	/* A kernel without BTI refuses the mark. */
	if (sealed && err == -EINVAL)
		err = CALL(mprotect, address, size, PROT_NONE);
	return !err;
}

/* For unused pages: a flag without other effect, which keeps mappings from merging. */
void os_set_apart(uintptr_t address, size_t size, bool apart)
{
	CALL(madvise, address, size, apart ? MADV_DONTDUMP : MADV_DODUMP);
}

void os_keep_pages_small(uintptr_t address, size_t size)
{
	CALL(madvise, address, size, MADV_NOHUGEPAGE);
}

/* rt_sigprocmask() fetches its signal set, with a tag check, before it rejects a bad action. */
bool os_is_readable(uintptr_t pointer)
{
	return CALL(rt_sigprocmask, -1, pointer, 0, sizeof(uint64_t)) == -EINVAL;
}

bool os_stop_checks(void)
{
	return !CALL(prctl, PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE);
}

bool os_set_all_threads(struct mtectl_setting setting)
{
	struct mtectl_request request = { .setting = setting };
	long device = CALL(openat, AT_FDCWD, (uintptr_t)"/dev/mtectl", O_RDONLY | O_CLOEXEC), err;

	if (device < 0)
		return false;
	err = CALL(ioctl, device, MTECTL_IOC_SET, (uintptr_t)&request);
	CALL(close, device);
	return !err;
}

void os_load_call(void)
{
	CALL(mmap, 0, 4096, PROT_NONE, MAP_ANONYMOUS, MTECTL_LOAD_FD);
}

int os_thread_id(void)
{
	return (int)CALL(gettid);
}

bool os_is_main_thread(void)
{
	return os_thread_id() == CALL(getpid);
}

/* One write, so that the line stays whole. */
void os_print_line(const char *start, const char *middle, const char *end)
{
	const char *parts[] = { start, middle, end };
	char line[512];
	size_t size = 0;

	for (size_t i = 0; i < sizeof(parts) / sizeof(parts[0]); i++)
		for (const char *next = parts[i]; *next && size < sizeof(line); next++)
			line[size++] = *next;
	CALL(write, 2, (uintptr_t)line, size);
}

void os_wait(const void *word, uint32_t value, unsigned int milliseconds)
{
	struct timespec timeout = { .tv_nsec = milliseconds * 1000000L };

	CALL(futex, (uintptr_t)word, FUTEX_WAIT_PRIVATE, value, (uintptr_t)&timeout);
}

void os_wake(const void *word)
{
	CALL(futex, (uintptr_t)word, FUTEX_WAKE_PRIVATE, 1);
}

/* The architected timer, which needs no system call. */
uint64_t os_clock_ms(void)
{
	uint64_t ticks, per_second;

	__asm__ volatile("mrs %0, cntvct_el0\nmrs %1, cntfrq_el0" : "=r"(ticks), "=r"(per_second));
	return ticks / (per_second / 1000);
}
