// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the clocks, and formats and parses times. */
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

#define MONTH_SECONDS 2629800
#define YEAR_SECONDS (12LL * MONTH_SECONDS)

/* 0 if it is no unit. Letter case matters only in "M", for months, and "m", for minutes. */
static int64_t unit_seconds(const char *name, size_t length)
{
	static const struct {
		const char *names[5];
		int64_t seconds;
	} units[] = {
		{ { "s", "sec", "secs", "second", "seconds" }, 1 },
		{ { "m", "min", "mins", "minute", "minutes" }, 60 },
		{ { "h", "hr", "hrs", "hour", "hours" }, 3600 },
		{ { "d", "day", "days" }, 86400 },
		{ { "w", "week", "weeks" }, 604800 },
		{ { "month", "months" }, MONTH_SECONDS },
		{ { "y", "year", "years" }, YEAR_SECONDS },
	};

	if (length == 1 && *name == 'M')
		return MONTH_SECONDS;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		for (size_t j = 0; j < ARRAY_SIZE(units[i].names) && units[i].names[j]; j++)
			if (strlen(units[i].names[j]) == length &&
			    !strncasecmp(name, units[i].names[j], length))
				return units[i].seconds;
	return 0;
}

/* Unlike systemd, this refuses a number without a unit: "90" more likely means days than seconds. */
int timespan_parse(const char *text, int64_t *usec)
{
	int64_t seconds = 0;

	do {
		int64_t whole = 0, millionths = 0, unit;
		size_t length = 0;

		if (!isdigit((unsigned char)*text))
			return -EINVAL;
		for (; isdigit((unsigned char)*text) && whole < MAX_SECONDS; text++)
			whole = whole * 10 + *text - '0';
		if (*text == '.')
			for (int64_t scale = 100000; isdigit((unsigned char)*++text); scale /= 10)
				millionths += (*text - '0') * scale;
		text += strspn(text, " \t");
		while (isalpha((unsigned char)text[length]))
			length++;
		unit = unit_seconds(text, length);
		if (!unit || whole >= (MAX_SECONDS - seconds) / unit)
			return -EINVAL;
		seconds += whole * unit + millionths * unit / 1000000;
		text += length + strspn(text + length, " \t");
	} while (*text);
	*usec = seconds * USEC_PER_SEC;
	return 0;
}

/* "-90min", "2h ago" or "@1700000000". */
static int parse_number(const char *text, int64_t now, int64_t *usec)
{
	const char *last_word = strrchr(text, ' ');
	char span[64], *rest;
	int64_t number;

	if (*text == '@' && isdigit((unsigned char)text[1])) {
		number = strtoll(text + 1, &rest, 10);
		if (*rest || number >= MAX_SECONDS)
			return -EINVAL;
		*usec = number * USEC_PER_SEC;
		return 0;
	}
	if (strlen(text) >= sizeof(span))
		return -EINVAL;
	if (*text == '-')
		strlcpy(span, text + 1, sizeof(span));
	else if (last_word && !strcasecmp(last_word, " ago"))
		strlcpy(span, text, last_word - text + 1);
	else
		return -EINVAL;
	if (timespan_parse(span, &number))
		return -EINVAL;
	*usec = now - number;
	return 0;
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
