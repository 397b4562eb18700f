/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DAEMON_FINGERPRINT_H
#define DAEMON_FINGERPRINT_H

#include <systemd/sd-json.h>

/* The version of the method, a dash, and twelve hexadecimal digits. */
struct fingerprint {
	char text[16];
};

struct fingerprint fingerprint_of(sd_json_variant *report);

#endif
