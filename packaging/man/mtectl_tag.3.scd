mtectl_tag(3)

; SPDX-License-Identifier: MIT

# NAME

mtectl_tag - tags for an allocator of your own

# SYNOPSIS

```
#include <mtectl/tag.h>

int mtectl_tags_enable(void);
void *mtectl_tags_map(size_t size);
void mtectl_tags_unmap(void *memory, size_t size);

void *mtectl_tag(void *pointer, size_t size);
void *mtectl_tag_zero(void *pointer, size_t size);
void *mtectl_retag(void *pointer, size_t size);
void *mtectl_release(void *pointer, size_t size);
void *mtectl_untag(const void *pointer);
```

Build with *pkg-config --cflags --libs mtectl*.

# DESCRIPTION

*mtectl_tags_enable*() lets the process use tagged pointers, and turns on
synchronous checks unless the process has a mode already. Creating a pool, a
view or a mapping calls it. Without mtectl.ko or a patched kernel, the first call
must come before the process starts threads.

*mtectl_tags_map*() maps zeroes that can take tags. *mtectl_tags_unmap*() takes
the size that was mapped.

The other functions are inline. A range starts at a multiple of 16, and its size
is rounded up to one. It lies in memory from *mtectl_tags_map*(), or in other
*PROT_MTE* memory with 16 readable bytes on each side. Without MTE they return
the pointer that they were given.

*mtectl_tag*()
	Gives the range a tag that its two neighbours lack, and returns the pointer
	to use. If _pointer_ is the one that the range had last, it stays stale
	through 4 reuses. If it is untagged, the tag is random. Two threads that tag
	adjacent ranges at the same moment may choose the same tag.

*mtectl_tag_zero*()
	Also zeroes the range, in the same pass.

*mtectl_retag*()
	Seals a range that is in use: it keeps its contents, and earlier pointers
	stop working.

*mtectl_release*()
	Gives the range tag 0, which no tagged pointer matches, and returns the
	untagged pointer. The range may hold many objects, as when an arena is reset.

*mtectl_untag*()
	Returns the address without its tag.

*mtectl_retag*() and *mtectl_release*() fault if _pointer_ is stale, which
catches a double free. *mtectld* knows nothing of the allocator's objects, so its
reports of these faults have a stack but the cause "unknown".

# RETURN VALUE

*mtectl_tags_map*() returns NULL and sets _errno_ on failure.
*mtectl_tags_enable*() returns 0, or why memory will be untagged:

*-EOPNOTSUPP*
	The CPU or the kernel has no MTE.

*-EBUSY*
	The process has several threads, and no way to set the mode of them all.

# SEE ALSO

*mtectl_pool*(3), *mtectl_view*(3)
