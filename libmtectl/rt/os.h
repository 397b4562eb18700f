/* SPDX-License-Identifier: MIT */
/* What the heap asks of the kernel. abi/system_calls.h lists each form of call. */
#ifndef RT_OS_H
#define RT_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/layout.h"

/* For whatever has its address taken, which would otherwise come from the GOT. */
#define HIDDEN __attribute__((__visibility__("hidden")))

/* heap/control.c defines it. Its options say whether system calls may be made. */
extern struct heap_control control_block HIDDEN __attribute__((__aligned__(4096)));

enum os_memory {
	OS_METADATA,
	OS_BLOCKS,
};

bool os_map(uintptr_t address, size_t size, enum os_memory kind);
/* Puts new memory for blocks in place of whatever is there. */
bool os_replace(uintptr_t address, size_t size);
bool os_unmap(uintptr_t address, size_t size);
/* Moves and lengthens one mapping, with its tags. Nothing may be mapped at @to. */
bool os_move(uintptr_t from, size_t size, uintptr_t to, size_t new_size);
bool os_can_commit(size_t size);
/* Whether vm.overcommit_memory is 2. Three pages at @scratch must be unmapped. */
bool os_commit_is_strict(uintptr_t scratch, size_t page_size);
bool os_has_mapping_rlimit(void);
void os_advise(uintptr_t address, size_t size, int advice);
void os_unlock(uintptr_t address, size_t size);
/* Whether the pages can be read, whatever their tags. */
bool os_prefault(uintptr_t address, size_t size);
bool os_discard(uintptr_t address, size_t size);
bool os_seal(uintptr_t address, size_t size, bool sealed);
void os_set_apart(uintptr_t address, size_t size, bool apart);
void os_keep_pages_small(uintptr_t address, size_t size);
bool os_is_readable(uintptr_t pointer);
bool os_stop_checks(void);
bool os_set_all_threads(struct mtectl_setting setting);
/* Has the daemon examine what was loaded, if module and daemon are there. */
void os_load_call(void);
/* Sleeps while the 32 bits at @word are @value, for @milliseconds (below 1000) at most. */
void os_wait(const void *word, uint32_t value, unsigned int milliseconds);
void os_wake(const void *word);
uint64_t os_clock_ms(void);
int os_thread_id(void);
bool os_is_main_thread(void);
void os_print_line(const char *start, const char *middle, const char *end);

static inline uintptr_t thread_pointer(void)
{
	return (uintptr_t)__builtin_thread_pointer();
}

#endif
