/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who is at the other end of a connection. */
#ifndef SERVER_CALLER_H
#define SERVER_CALLER_H

#include <stdbool.h>
#include <systemd/sd-varlink.h>

#include "enforce/change_log.h"

/* Someone who cannot be identified gets a uid that sees nothing. */
uid_t caller_uid(sd_varlink *link);
/* For a change that root asks for. */
struct change_reason caller_reason(sd_varlink *link, const char *why);
/* A system call that the preloaded heap needs and the caller's filter forbids, or NULL. */
const char *caller_forbidden_call(sd_varlink *link, bool by_device);

#endif
