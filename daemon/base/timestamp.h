/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Times are microseconds since the epoch inside, and RFC 3339 in UTC in JSON. */
#ifndef BASE_TIMESTAMP_H
#define BASE_TIMESTAMP_H

#include <stdint.h>
#include <time.h>

#define USEC_PER_SEC 1000000LL

struct timestamp_text {
	char text[48];
};

int64_t clock_usec(clockid_t clock);
/* Converts a reading of CLOCK_BOOTTIME, by the wall clock as it is set now. */
int64_t timestamp_from_boot(uint64_t nanoseconds);
struct timestamp_text timestamp_format(int64_t usec);
struct timestamp_text timestamp_format_local(int64_t usec);
/* Such as "90d", "1h 30min" or "1.5 years", in the units of systemd.time(7). Whole seconds. */
int timespan_parse(const char *text, int64_t *usec);
/* Takes only a date, and nothing that depends on the present. */
int timestamp_parse_exact(const char *text, int64_t *usec);
int timestamp_parse(const char *text, int64_t now, int64_t *usec);

#endif
