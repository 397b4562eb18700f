/* SPDX-License-Identifier: MIT */
/*
 * Every system call that the heap makes, in each of its forms. The daemon tries them on a
 * process's seccomp filters, and rt/system_call.h makes no call that is missing here.
 */
#ifndef ABI_SYSTEM_CALLS_H
#define ABI_SYSTEM_CALLS_H

/* Who makes a call. The preloaded heap sets its mode in one of two ways. */
#define BY_PRELOADED_WITH_PRCTL (1U << 0)
#define BY_PRELOADED_WITH_DEVICE (1U << 1)
#define BY_PRELOADED (BY_PRELOADED_WITH_PRCTL | BY_PRELOADED_WITH_DEVICE)
#define BY_RUNNING (1U << 2)
#define BY_ANY (BY_RUNNING | BY_PRELOADED)

/* Whether the heap copes with an errno. */
#define MUST_WORK false
#define MAY_FAIL true

/* Typical arguments. */
#define AN_ADDRESS 0x450000000000ULL
#define A_SIZE (1 << 20)
#define A_FILE 9
#define PROT_RW (PROT_READ | PROT_WRITE)
#define PROT_RX (PROT_READ | PROT_EXEC)
#define MAP_ZEROES (MAP_PRIVATE | MAP_ANONYMOUS)
#define MAP_PLACED (MAP_ZEROES | MAP_FIXED_NOREPLACE)

/* CALL(name) comes before each call's FORM(name, who, whether it may fail, arguments...). */
/* clang-format off */
#define HEAP_SYSTEM_CALLS(CALL, FORM) \
	CALL(mmap) \
	FORM(mmap, BY_ANY, MUST_WORK, AN_ADDRESS, A_SIZE, PROT_RW, MAP_PLACED | MAP_NORESERVE, -1) \
	FORM(mmap, BY_ANY, MUST_WORK, AN_ADDRESS, A_SIZE, PROT_RW | PROT_MTE, MAP_PLACED | MAP_NORESERVE, -1) \
	FORM(mmap, BY_ANY, MAY_FAIL, AN_ADDRESS, A_SIZE, PROT_RW | PROT_MTE, MAP_ZEROES | MAP_FIXED | MAP_NORESERVE, -1) \
	FORM(mmap, BY_ANY, MAY_FAIL, 0, 1 << 30, PROT_RW, MAP_ZEROES, -1) \
	FORM(mmap, BY_ANY, MAY_FAIL, 0, 4096, PROT_NONE, MAP_ANONYMOUS, MTECTL_LOAD_FD) \
	FORM(mmap, BY_PRELOADED, MUST_WORK, 0, A_SIZE, PROT_READ, MAP_PRIVATE, A_FILE) \
	FORM(mmap, BY_PRELOADED, MUST_WORK, AN_ADDRESS, 4096, PROT_RX, MAP_PLACED, -1) \
	CALL(munmap) \
	FORM(munmap, BY_ANY, MUST_WORK, AN_ADDRESS, A_SIZE) \
	CALL(mprotect) \
	FORM(mprotect, BY_ANY, MUST_WORK, AN_ADDRESS, A_SIZE, MTECTL_PROT_TRAP) \
	FORM(mprotect, BY_ANY, MUST_WORK, AN_ADDRESS, A_SIZE, PROT_NONE) \
	FORM(mprotect, BY_ANY, MUST_WORK, AN_ADDRESS, A_SIZE, PROT_RW) \
	FORM(mprotect, BY_PRELOADED, MAY_FAIL, AN_ADDRESS, A_SIZE, PROT_RX | PROT_WRITE) \
	CALL(madvise) \
	FORM(madvise, BY_ANY, MUST_WORK, AN_ADDRESS, A_SIZE, MADV_DONTNEED) \
	FORM(madvise, BY_ANY, MAY_FAIL, AN_ADDRESS, 4096, MADV_DONTDUMP) \
	FORM(madvise, BY_ANY, MAY_FAIL, AN_ADDRESS, 4096, MADV_DODUMP) \
	FORM(madvise, BY_ANY, MAY_FAIL, AN_ADDRESS, A_SIZE, MADV_NOHUGEPAGE) \
	CALL(futex) \
	FORM(futex, BY_ANY, MUST_WORK, AN_ADDRESS, FUTEX_WAIT_PRIVATE, 2, AN_ADDRESS) \
	FORM(futex, BY_ANY, MUST_WORK, AN_ADDRESS, FUTEX_WAKE_PRIVATE, 1) \
	CALL(rt_sigprocmask) \
	FORM(rt_sigprocmask, BY_ANY, MUST_WORK, -1, AN_ADDRESS, 0, 8) \
	CALL(gettid) \
	FORM(gettid, BY_ANY, MUST_WORK, 0) \
	CALL(getpid) \
	FORM(getpid, BY_ANY, MUST_WORK, 0) \
	CALL(write) \
	FORM(write, BY_ANY, MAY_FAIL, 2, AN_ADDRESS, 64) \
	CALL(prctl) \
	FORM(prctl, BY_ANY, MAY_FAIL, PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE) \
	FORM(prctl, BY_PRELOADED_WITH_PRCTL, MUST_WORK, PR_SET_TAGGED_ADDR_CTRL, \
	     PR_TAGGED_ADDR_ENABLE | PR_MTE_TCF_SYNC | 0xfffeUL << PR_MTE_TAG_SHIFT) \
	CALL(openat) \
	FORM(openat, BY_PRELOADED, MUST_WORK, AT_FDCWD, AN_ADDRESS, O_RDONLY | O_CLOEXEC) \
	FORM(openat, BY_PRELOADED, MAY_FAIL, AT_FDCWD, AN_ADDRESS, O_RDWR | O_CLOEXEC) \
	CALL(fstat) \
	FORM(fstat, BY_PRELOADED, MUST_WORK, A_FILE, AN_ADDRESS) \
	CALL(close) \
	FORM(close, BY_PRELOADED, MUST_WORK, A_FILE) \
	CALL(pwrite64) \
	FORM(pwrite64, BY_PRELOADED, MAY_FAIL, A_FILE, AN_ADDRESS, 4, AN_ADDRESS) \
	CALL(ioctl) \
	FORM(ioctl, BY_PRELOADED_WITH_PRCTL, MAY_FAIL, A_FILE, MTECTL_IOC_SET, AN_ADDRESS) \
	FORM(ioctl, BY_PRELOADED_WITH_DEVICE, MUST_WORK, A_FILE, MTECTL_IOC_SET, AN_ADDRESS) \
	CALL(getrandom) \
	FORM(getrandom, BY_PRELOADED, MAY_FAIL, AN_ADDRESS, 8, GRND_NONBLOCK)
/* clang-format on */

#endif
