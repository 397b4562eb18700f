/* SPDX-License-Identifier: GPL-2.0-only */
/* Gives a signal handler the tag of a page fault's address, for small blocks. */
#ifndef MTECTL_SIGNAL_ADDRESS_H
#define MTECTL_SIGNAL_ADDRESS_H

int signal_address_init(void);
void signal_address_exit(void);

#endif
