/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes a worker's privileges away. */
#ifndef PROCESS_CONFINE_H
#define PROCESS_CONFINE_H

/*
 * Afterwards the calling process can only use memory, read public files and talk on @socket, and
 * it is killed after @seconds. On failure it is confined in part, and must exit.
 */
int confine_self(int socket, unsigned int seconds);

#endif
