mtectl_view(3)

; SPDX-License-Identifier: MIT

# NAME

mtectl_view - a tagged private view of a file

# SYNOPSIS

```
#include <mtectl/view.h>

struct mtectl_view {
	void *data;
	size_t size;
	unsigned int features;
	...
};

int mtectl_view_open(int fd, unsigned int flags, struct mtectl_view *view);
void mtectl_view_close(struct mtectl_view *view);
```

Build with *pkg-config --cflags --libs mtectl*.

# DESCRIPTION

*mtectl_view_open*() shows all of a regular file at _view->data_. The view can
be written to, which never changes the file. _fd_ may be closed afterwards.
Running off its start faults, and so does running past the 16-byte granule that
holds its last byte.

A stock kernel cannot tag file mappings, so the file is copied at once. A kernel
with mtectl's patches copies each page when it is first touched; _features_ then
has *MTECTL_HAS_LAZY_COPY*, and the pointer has tag 0. Without MTE the view is a
plain private mapping, and also lazy.

As with *mmap*(2), a lazy view may show later writes to the file, and raises
*SIGBUS* if the file is truncated. The flag *MTECTL_VIEW_COPY* copies at once on
any kernel.

*mtectl_view_close*() frees the view's memory. Pointers into it fault until the
process has closed 64 more views. It accepts NULL and a view that is closed.

Reports show a view as frame 0 of a pool named "view".

# RETURN VALUE

0 or a negative errno value.

# ERRORS

*-EBADF*
	_fd_ is not open for reading.

*-EISDIR*, *-ENODEV*
	It is not a regular file.

*-EINVAL*
	Unknown flags.

*-ENODATA*
	The file was truncated during the copy.

Others come from *mmap*(2) and *pread*(2).

# SEE ALSO

*mtectl_pool*(3), *mtectl_tag*(3)
