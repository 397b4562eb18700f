/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DAEMON_RECORD_NAMES_H
#define DAEMON_RECORD_NAMES_H

#include "records.h"

/* As the process saw it. The caller frees it. */
char *record_exe(const struct fault_record *record);
/* Points into @record. NULL if the process is in no unit. */
const char *record_unit(const struct fault_record *record);

#endif
