// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes changes to the journal. Names and reasons come from others, so all are escaped. */
#include <stdarg.h>
#include <syslog.h>
#include <systemd/sd-journal.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "enforce/change_log.h"

/* packaging/mtectl.catalog explains it. */
#define MESSAGE_CHANGE "c84a72d1093e4f6bb15d2e8c7a90f346"

void change_log(const struct change_reason *reason, const char *unit, pid_t pid, const char *format,
		...)
{
	__autofree char *what = NULL, *why = text_for_terminal(reason->why);
	__autofree char *who = text_for_terminal(reason->who),
			*name = text_for_terminal(unit ?: "");
	char raw[1024];
	va_list values;

	va_start(values, format);
	vsnprintf(raw, sizeof(raw), format, values);
	va_end(values);
	what = text_for_terminal(raw);
	if (what && why && who && name)
		sd_journal_send("MESSAGE=%s (by %s: %s)", what, who, why,
				"MESSAGE_ID=" MESSAGE_CHANGE, "PRIORITY=%d", LOG_NOTICE,
				"MTECTL_WHO=%s", who, "MTECTL_WHY=%s", why, "MTECTL_UNIT=%s", name,
				"MTECTL_PID=%d", pid, NULL);
}
