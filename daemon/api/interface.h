/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The name and socket of the daemon's varlink interface. */
#ifndef API_INTERFACE_H
#define API_INTERFACE_H

#include <systemd/sd-varlink-idl.h>

#define INTERFACE "io.mtectl"
#define SOCKET_PATH "/run/mtectl/" INTERFACE

extern const sd_varlink_interface vl_interface_io_mtectl;

#endif
