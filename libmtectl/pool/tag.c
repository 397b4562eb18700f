// SPDX-License-Identifier: MIT
/* Decides whether the process uses tags, and maps memory for its own allocators. */
#include <sys/prctl.h>
#include <unistd.h>

#include <mtectl/mode.h>
#include <mtectl/tag.h>

#include "pool/pool.h"

int mtectl_tagging;

/* Without this, system calls refuse tagged pointers. Threads inherit it. */
static bool has_tagged_address_abi(void)
{
	int control = prctl(PR_GET_TAGGED_ADDR_CTRL, 0UL, 0UL, 0UL, 0UL);

	return control > 0 && control & PR_TAGGED_ADDR_ENABLE;
}

int mtectl_tags_enable(void)
{
	int result;

	if (!mtectl_mode_supported())
		return -EOPNOTSUPP;
	if (!has_tagged_address_abi()) {
		result = mtectl_mode_set_once(MTECTL_MODE_SYNC);
		if (!has_tagged_address_abi())
			return result < 0 ? result : -EBUSY;
	}
	__atomic_store_n(&mtectl_tagging, 1, __ATOMIC_RELAXED);
	return 0;
}

/* A page on each side keeps tag 0, as the neighbour of the first and last ranges. */
void *mtectl_tags_map(size_t size)
{
	int prot = PROT_READ | PROT_WRITE | (mtectl_tags_enable() ? 0 : PROT_MTE);
	size_t page = sysconf(_SC_PAGESIZE);
	char *start;

	if (!size || size > PTRDIFF_MAX) {
		errno = size ? ENOMEM : EINVAL;
		return NULL;
	}
	start = mmap(NULL, size + 2 * page, prot, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return start == MAP_FAILED ? NULL : start + page;
}

void mtectl_tags_unmap(void *memory, size_t size)
{
	size_t page = sysconf(_SC_PAGESIZE);

	if (memory)
		munmap((char *)mtectl_untag(memory) - page, size + 2 * page);
}
