/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The name of a bug, which is the same on every host and in every run. */
#ifndef API_FINGERPRINT_H
#define API_FINGERPRINT_H

#include <stdbool.h>
#include <systemd/sd-json.h>

/* The version of the method, a dash, and twelve hexadecimal digits. */
struct fingerprint {
	char text[16];
};

struct fingerprint fingerprint_of(sd_json_variant *report);
/* The bug is in whoever passed the bad pointer to memcpy() and its kin. */
bool frame_is_wrapper(sd_json_variant *frame);

#endif
