/* SPDX-License-Identifier: GPL-2.0-only */
/* Task work that the module can cancel. */
#ifndef MTECTL_WORK_H
#define MTECTL_WORK_H

#include <linux/task_work.h>

struct thread_work;

/* Owns @work. Runs in the thread, unless @cancelled. */
typedef void (*thread_work_fn)(struct thread_work *work, bool cancelled);

/* A function that a thread runs before it next returns to user space. */
struct thread_work {
	struct callback_head head;
	struct list_head node;
	struct task_struct *task;
	thread_work_fn run;
	void *owner;
};

int work_queue(struct thread_work *work, struct task_struct *task, thread_work_fn run,
	       enum task_work_notify_mode notify);
bool work_is_queued(thread_work_fn run);
void work_cancel(void *owner);
void work_exit(void);

#endif
