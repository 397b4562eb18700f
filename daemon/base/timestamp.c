// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/timestamp.h"

#define MAX_SECONDS (1LL << 40)

int64_t clock_usec(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * USEC_PER_SEC + now.tv_nsec / 1000;
}

int64_t timestamp_from_boot(uint64_t nanoseconds)
{
	return clock_usec(CLOCK_REALTIME) - clock_usec(CLOCK_BOOTTIME) +
	       (int64_t)(nanoseconds / 1000);
}

struct timestamp_text timestamp_format(int64_t usec)
{
	struct timestamp_text result;
	time_t seconds = usec / USEC_PER_SEC;
	struct tm fields;
	size_t length =
		strftime(result.text, sizeof(result.text), "%FT%T", gmtime_r(&seconds, &fields));

	snprintf(result.text + length, sizeof(result.text) - length, ".%06dZ",
		 (int)(usec % USEC_PER_SEC));
	return result;
}

struct timestamp_text timestamp_format_local(int64_t usec)
{
	struct timestamp_text result;
	time_t seconds = usec / USEC_PER_SEC;
	struct tm fields;

	strftime(result.text, sizeof(result.text), "%F %T %Z", localtime_r(&seconds, &fields));
	return result;
}

/* "-90min", "2h ago" or "@1700000000". */
static int parse_number(const char *text, int64_t now, int64_t *usec)
{
	static const struct {
		const char *name;
		long long seconds;
	} units[] = { { "seconds", 1 },
		      { "minutes", 60 },
		      { "hours", 3600 },
		      { "days", 86400 },
		      { "weeks", 604800 } };
	const char *digits = text + (*text == '-' || *text == '@');
	long long number;
	size_t length;
	char *rest;

	if (!isdigit((unsigned char)*digits))
		return -EINVAL;
	number = strtoll(digits, &rest, 10);
	if (*text == '@' && !*rest && number < MAX_SECONDS) {
		*usec = number * USEC_PER_SEC;
		return 0;
	}

	rest += strspn(rest, " ");
	length = strcspn(rest, " ");
	if (!length || strcasecmp(rest + length, *text == '-' ? "" : " ago") != 0)
		return -EINVAL;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (!strncasecmp(rest, units[i].name, length) &&
		    number < MAX_SECONDS / units[i].seconds) {
			*usec = now - number * units[i].seconds * USEC_PER_SEC;
			return 0;
		}
	}
	return -EINVAL;
}

/* Local time, unless it ends in a zone. */
int timestamp_parse_exact(const char *text, int64_t *usec)
{
	static const char *const formats[] = { "%FT%T", "%F %T", "%FT%R", "%F %R", "%F" };
	struct tm fields = {};
	const char *rest = NULL;
	long fraction = 0, offset;

	for (size_t i = 0; i < ARRAY_SIZE(formats) && !rest; i++) {
		fields = (struct tm){ .tm_isdst = -1 };
		rest = strptime(text, formats[i], &fields);
	}
	if (!rest)
		return -EINVAL;
	if (*rest == '.')
		for (long scale = USEC_PER_SEC / 10; isdigit((unsigned char)*++rest); scale /= 10)
			fraction += (*rest - '0') * scale;

	if (!*rest) {
		*usec = mktime(&fields) * USEC_PER_SEC + fraction;
		return 0;
	}
	rest = strptime(strcmp(rest, " UTC") ? rest : "Z", "%z", &fields);
	if (!rest || *rest)
		return -EINVAL;
	offset = fields.tm_gmtoff;
	*usec = (timegm(&fields) - offset) * USEC_PER_SEC + fraction;
	return 0;
}

int timestamp_parse(const char *text, int64_t now, int64_t *usec)
{
	time_t seconds = now / USEC_PER_SEC;
	bool yesterday = !strcasecmp(text, "yesterday");
	struct tm day;

	if (!strcasecmp(text, "now")) {
		*usec = now;
		return 0;
	}
	if (!yesterday && strcasecmp(text, "today") != 0)
		return parse_number(text, now, usec) ? timestamp_parse_exact(text, usec) : 0;

	localtime_r(&seconds, &day);
	day = (struct tm){ .tm_year = day.tm_year,
			   .tm_mon = day.tm_mon,
			   .tm_mday = day.tm_mday - yesterday,
			   .tm_isdst = -1 };
	*usec = mktime(&day) * USEC_PER_SEC;
	return 0;
}
