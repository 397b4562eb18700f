/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Applies the policy in force to processes that start, load code, or are found running. */
#ifndef ENFORCE_AUTO_ATTACH_H
#define ENFORCE_AUTO_ATTACH_H

#include "policy/policy.h"

struct auto_attach;

int auto_attach_start(struct auto_attach **auto_attach);
/* For the daemon's exit: ends all holds. It frees nothing, since jobs may still be running. */
void auto_attach_stop(struct auto_attach *auto_attach);
/*
 * Has the module hold the starts that @policy may cover, or else scans every few seconds.
 * auto_attach_scan() must follow, for what started before, and to wake the thread.
 */
void auto_attach_watch(struct auto_attach *auto_attach, const struct policy *policy);
/* Looks through all processes, in the background. */
void auto_attach_scan(struct auto_attach *auto_attach);

#endif
