/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Brings the heap into a process, and patches what the process has loaded. */
#ifndef ATTACH_ATTACH_H
#define ATTACH_ATTACH_H

#include "attach/remote_heap.h"
#include "kernel/module.h"

struct attachment {
	struct module *module;
	const struct process *process;
	/* Opened by the caller. It is opened again if the process changes meanwhile. */
	struct target *target;
	/* The heap that is there already, or NULL to bring one in with @request. */
	const struct remote_heap *heap;
	struct heap_request request;
	bool sets_mode; /* to the request's, together with the patches */
	/* Patch nothing but the linker, and leave the new heap waiting, as for a starting process. */
	bool only_linker;

	/* The linker has yet to load libc, so the mode was not set. The heap will make a load call. */
	bool is_starting;
	struct heap_stop stop; /* set with -ENOEXEC */
};

/*
 * A new heap is turned on, and an existing one is left as it is. On failure nothing has changed;
 * -ESTALE means that the process kept loading or mapping things.
 */
int attach(struct attachment *attachment, struct failure *failure);

/* Opens the target again, for another try. Fails if the heap is no longer as the attachment says. */
int attach_reopen(const struct attachment *attachment);

/* Fails with the reason why a process is refused. */
int attach_refuse(const struct process *process, const struct heap_stop *stop,
		  struct failure *failure);

#endif
