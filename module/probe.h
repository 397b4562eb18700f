/* SPDX-License-Identifier: GPL-2.0-only */
/* Attaches to the kernel's tracepoints by name. */
#ifndef MTECTL_PROBE_H
#define MTECTL_PROBE_H

struct tracepoint;

/* A function on one of the kernel's tracepoints, exported or not. */
struct probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
};

int probe_attach(struct probe *probe);
void probe_detach(struct probe *probe);

#endif
