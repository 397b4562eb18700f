/* SPDX-License-Identifier: GPL-2.0-only */
/* Whom the programs charge for what the current thread does. */
#ifndef BPF_USER_H
#define BPF_USER_H

#include "kernel.h"

#define NAMESPACE_DEPTH 34

/* Neither a setuid program nor a user namespace changes this. Global, to be verified once. */
__noinline __u32 current_user(void)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct user_namespace *space = BPF_CORE_READ(task, real_cred, user_ns);
	__u32 user = BPF_CORE_READ(task, real_cred, uid.val);

	for (int i = 0; i < NAMESPACE_DEPTH && space; i++) {
		user = BPF_CORE_READ(space, owner.val) ?: user;
		space = BPF_CORE_READ(space, parent);
	}
	return user;
}

#endif
