/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Files that hang their reader, for testing the daemon's time-outs. */
#ifndef SELFTESTS_STUCK_FILE_H
#define SELFTESTS_STUCK_FILE_H

/*
 * Mounts a file system in which any name is a file whose reads never end, until the caller exits.
 * The caller must be root in a user namespace.
 */
void mount_stuck_files(const char *directory);

#endif
