// SPDX-License-Identifier: MIT
#include <errno.h>
#include <linux/futex.h>
#include <linux/prctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "os.h"

#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

/* The last two arguments are always those of an anonymous mmap(), or else zero. */
static long call(long number, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d)
{
	register uintptr_t x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
	register uintptr_t x3 __asm__("x3") = d, x4 __asm__("x4") = number == SYS_mmap ? -1 : 0;
	register long x5 __asm__("x5") = 0, x8 __asm__("x8") = number;

	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
			 : "memory");
	return (long)x0;
}

/* Unreserved, or one merged mapping larger than RAM would make fork() fail. */
bool os_map(uintptr_t address, size_t size, enum os_memory kind)
{
	int prot = PROT_READ | PROT_WRITE | (kind == OS_BLOCKS ? PROT_MTE : 0);

	return call(SYS_mmap, address, size, prot,
		    ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE) == (long)address;
}

bool os_unmap(uintptr_t address, size_t size)
{
	return !call(SYS_munmap, address, size, 0, 0);
}

/* Asks the kernel's overcommit policy, which os_map() gets round. */
bool os_can_commit(size_t size)
{
	long address = call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, ANONYMOUS);

	if (address < 0)
		return false;
	os_unmap(address, size);
	return true;
}

/* Resets contents and tags to 0. Fails on locked memory. */
bool os_discard(uintptr_t address, size_t size)
{
	return !call(SYS_madvise, address, size, MADV_DONTNEED, 0);
}

/* PROT_MTE stays on either way. */
bool os_seal(uintptr_t address, size_t size, bool sealed)
{
	return !call(SYS_mprotect, address, size, sealed ? PROT_NONE : PROT_READ | PROT_WRITE, 0);
}

/* For unused pages: a flag without other effect, which keeps mappings from merging. */
void os_set_apart(uintptr_t address, size_t size, bool apart)
{
	call(SYS_madvise, address, size, apart ? MADV_DONTDUMP : MADV_DODUMP, 0);
}

void os_keep_pages_small(uintptr_t address, size_t size)
{
	call(SYS_madvise, address, size, MADV_NOHUGEPAGE, 0);
}

/* The kernel fetches the signal set before it rejects the action. */
bool os_is_readable(uintptr_t pointer)
{
	return call(SYS_rt_sigprocmask, -1, pointer, 0, sizeof(uint64_t)) == -EINVAL;
}

bool os_stop_checks(void)
{
	return !call(SYS_prctl, PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0);
}

int os_thread_id(void)
{
	return (int)call(SYS_gettid, 0, 0, 0, 0);
}

bool os_is_main_thread(void)
{
	return os_thread_id() == call(SYS_getpid, 0, 0, 0, 0);
}

void os_print(const char *text, size_t size)
{
	call(SYS_write, 2, (uintptr_t)text, size, 0);
}

enum {
	UNLOCKED,
	LOCKED,
	CONTENDED
};

void lock(struct lock *lock)
{
	uint32_t expected = UNLOCKED;

	if (__atomic_compare_exchange_n(&lock->word, &expected, LOCKED, false, __ATOMIC_ACQUIRE,
					__ATOMIC_RELAXED))
		return;
	while (__atomic_exchange_n(&lock->word, CONTENDED, __ATOMIC_ACQUIRE) != UNLOCKED)
		call(SYS_futex, (uintptr_t)&lock->word, FUTEX_WAIT_PRIVATE, CONTENDED, 0);
}

void unlock(struct lock *lock)
{
	if (__atomic_exchange_n(&lock->word, UNLOCKED, __ATOMIC_RELEASE) == CONTENDED)
		call(SYS_futex, (uintptr_t)&lock->word, FUTEX_WAKE_PRIVATE, 1, 0);
}
