// SPDX-License-Identifier: GPL-2.0-only
/* Copies out a process's seccomp filters. ptrace could too, but only by stopping it. */
#include <linux/seccomp.h>

#include "kernel.h"
#include "records.h"

char LICENSE[] SEC("license") = "GPL";

struct filter_dump dump;

/* Global, so that the verifier checks it once and not for each turn of the loop. */
__noinline int append_filter(__u64 address)
{
	struct seccomp_filter *filter = (void *)address;
	struct sock_fprog_kern *program = BPF_CORE_READ(filter, prog, orig_prog);
	__u64 length = BPF_CORE_READ(program, len), used = dump.used, count = dump.count;

	if (!length || length > BPF_MAXINSNS || used >= FILTER_CODE_MAX || count >= FILTERS_MAX ||
	    bpf_probe_read_kernel(&dump.code[used], length * sizeof(dump.code[0]),
				  BPF_CORE_READ(program, filter)))
		return -1;
	dump.lengths[count] = length;
	dump.count = count + 1;
	dump.used = used + length;
	return 0;
}

SEC("iter/task")
int dump_filters(struct bpf_iter__task *context)
{
	struct task_struct *thread = context->task;
	struct seccomp_filter *filter;
	__u64 seen = dump.last_seen;

	if (!thread)
		return 0;
	if (BPF_CORE_READ(thread, seccomp.mode) == SECCOMP_MODE_STRICT)
		dump.strict = 1;

	/* Threads mostly share their filters, or the older ones among them. */
	filter = BPF_CORE_READ(thread, seccomp.filter);
	dump.last_seen = (__u64)filter;
	for (int i = 0; i <= FILTERS_MAX && filter && (__u64)filter != seen; i++) {
		if (append_filter((__u64)filter)) {
			dump.incomplete = 1;
			break;
		}
		filter = BPF_CORE_READ(filter, prev);
	}
	return 0;
}
