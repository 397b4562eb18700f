/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Faults that the kernel has only counted. */
#ifndef FAULT_REPEATS_H
#define FAULT_REPEATS_H

#include "fault/recorder.h"
#include "kernel/capture.h"

/* Stores what is new. With @tidy it also frees the sites of processes that have gone. */
int repeats_collect(struct capture *capture, struct recorder *recorder, bool tidy);

#endif
