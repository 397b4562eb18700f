/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef FAULT_SYMBOLISER_H
#define FAULT_SYMBOLISER_H

#include "fault/report.h"

/* The stacks for report_build(), from a worker or from an earlier fault. May take a minute. */
int symbolise(const struct target *target, const struct evidence *evidence,
	      sd_json_variant **stacks);

#endif
