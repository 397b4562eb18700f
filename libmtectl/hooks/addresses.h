/* SPDX-License-Identifier: MIT */
/* What the hooks share that give the kernel a block's address without its tag. */
#ifndef HOOKS_ADDRESSES_H
#define HOOKS_ADDRESSES_H

#include "heap/remap.h"
#include "hooks/entry.h"

/* A system call of the program's, whether it came through a wrapper or through syscall(). */
struct program_call {
	long number;
	uintptr_t arguments[6];
	const uintptr_t *next;
};

/* Like syscall(), it returns -1 and sets errno on failure. So do the functions below. */
long program_call_make(const struct program_call *call);
long userfaultfd_ioctl(struct program_call *call);
long userfaultfd_read(struct program_call *call);

/* Copies a structure that a call points to. False if the kernel would fail with EFAULT. */
bool copy_argument(void *to, uintptr_t from, size_t size);
/* Replaces the pages with a copy that is not PROT_MTE, so that any pointer reaches them. */
bool pages_stop_checking(const struct block_pages *pages, const uintptr_t *next);

/* Pointers into other memory keep their top byte, which is the program's business. */
static inline uintptr_t untag_if_ours(uintptr_t pointer)
{
	return heap_owns((void *)pointer) ? mtectl_address_of(pointer) : pointer;
}

#endif
