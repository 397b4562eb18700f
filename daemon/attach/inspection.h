/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What protection.c reads of a process, kept open for protect.c to change. */
#ifndef ATTACH_INSPECTION_H
#define ATTACH_INSPECTION_H

#include "attach/protection.h"
#include "attach/remote_heap.h"

struct inspection {
	struct protection protection;
	struct target target;
	struct remote_heap heap;
};

#define INSPECTION_NONE ((struct inspection){ .target = TARGET_NONE })

/* For use in a timed call. protection.state must be filled in. @access is O_RDONLY or O_RDWR. */
int inspection_open(const struct process *process, int access, struct inspection *inspection,
		    struct failure *failure);
void inspection_close(struct inspection *inspection);

#endif
