/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Symbolising a fault again when it is read. */
#ifndef CLI_RESYMBOLISE_H
#define CLI_RESYMBOLISE_H

#include <systemd/sd-json.h>

/* Fills in frames that have no source line, from debug files that are installed here. */
int resymbolise_fault(sd_json_variant **fault);

#endif
