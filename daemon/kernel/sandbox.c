// SPDX-License-Identifier: GPL-2.0-or-later
/* Copies the filters out of the kernel with bpf/filters.bpf.c, and runs them here. */
#include <bpf/bpf.h>
#include <pthread.h>
#include <string.h>

#include "base/cleanup.h"
#include "bpf/records.h"
#include "kernel/sandbox.h"

#include "bpf/filters.skel.h"

DEFINE_CLEANUP(struct bpf_link *, bpf_link__destroy)

static int read_filters(const struct process *process, const struct filter_dump **dump)
{
	/* Loading takes far longer than running, so it is done once. */
	static struct filters_bpf *program;
	union bpf_iter_link_info link_info = { .task.pid_fd = process->pidfd };
	LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = &link_info,
		    .link_info_len = sizeof(link_info));
	__cleanup(bpf_link__destroyp) struct bpf_link *link = NULL;
	__autoclose int iterator = -1;
	char nothing;

	if (!program)
		program = filters_bpf__open_and_load();
	if (!program)
		return -errno;
	memset(&program->bss->dump, 0, offsetof(struct filter_dump, lengths));

	link = bpf_program__attach_iter(program->progs.dump_filters, &options);
	if (link)
		iterator = bpf_iter_create(bpf_link__fd(link));
	/* NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): it only runs the program. */
	if (iterator < 0 || read(iterator, &nothing, 1) < 0)
		return -errno;
	*dump = &program->bss->dump;
	return (*dump)->incomplete ? -E2BIG : 0;
}

static const char *find_forbidden_call(const struct filter_dump *dump, unsigned int caller)
{
	const char *call = dump->strict ? "mmap" : NULL;
	const struct sock_filter *code = dump->code;

	for (size_t i = 0; i < dump->count && !call; code += dump->lengths[i++])
		call = seccomp_find_forbidden_call(code, dump->lengths[i], caller);
	return call;
}

static bool has_locked_memory(const struct process *process)
{
	__cleanup(fclosep) FILE *status = process_fopen(process, "status");
	static const char field[] = "VmLck:";
	char line[128];

	while (status && fgets(line, sizeof(line), status))
		if (!strncmp(line, field, strlen(field)))
			return strtoul(line + strlen(field), NULL, 10);
	return false;
}

int sandbox_find_forbidden_call(const struct process *process, unsigned int caller,
				const char **call)
{
	/* There is one dump. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	const struct filter_dump *dump = NULL;
	int err;

	/* It may have locked a block before its filter forbade that. */
	if (has_locked_memory(process))
		caller |= BY_UNDOING_MLOCK;
	pthread_mutex_lock(&lock);
	err = read_filters(process, &dump);
	*call = err || !dump ? NULL : find_forbidden_call(dump, caller);
	pthread_mutex_unlock(&lock);
	return err;
}
