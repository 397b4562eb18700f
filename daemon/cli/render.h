/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef CLI_RENDER_H
#define CLI_RENDER_H

#include <systemd/sd-json.h>

/* Prints a fault for people. */
void render_report(sd_json_variant *fault);

#endif
