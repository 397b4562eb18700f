// SPDX-License-Identifier: GPL-2.0-or-later
/* Parses booleans, percentages, sizes, time spans and addresses. */
#include <arpa/inet.h>
#include <ctype.h>
#include <netdb.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/timestamp.h"
#include "policy/config_values.h"

#define DIGITS "0123456789"
#define MAX_SIZE (1LL << 60)
#define DEFAULT_PORT "9748"

const char *value_boolean(const char *text, bool *value)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcasecmp(text, words[i])) {
			*value = i % 2;
			return NULL;
		}
	}
	return "yes or no";
}

const char *value_percent(const char *text, unsigned int *share)
{
	size_t length = strspn(text, DIGITS ".");
	const char *rest = text + length + strspn(text + length, " ");
	char *end;
	double number = strtod(text, &end);

	if (!length || end != text + length || number > 100 || (number > 0 && number < 0.01) ||
	    rest[*rest == '%'])
		return "a number from 0 to 100, such as 10 or 0.5";
	*share = (unsigned int)(number * 100 + 0.001);
	return NULL;
}

const char *value_size(const char *text, int64_t *bytes)
{
	static const char units[] = "MGT";
	size_t length = strspn(text, DIGITS);
	const char *rest = text + length + strspn(text + length, " ");
	const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
	int64_t number = strtoll(text, NULL, 10);

	if (number < 1 || !unit || number > MAX_SIZE >> (20 + 10 * (unit - units)) ||
	    (rest[1] && strcasecmp(rest + 1, "B") != 0 && strcasecmp(rest + 1, "iB") != 0))
		return "a whole number of M, G or T, such as 256M";
	*bytes = number << (20 + 10 * (unit - units));
	return NULL;
}

const char *value_age(const char *text, int64_t *usec)
{
	if (timespan_parse(text, usec) || !*usec)
		return "a time with its unit, such as 90d, 6M for months, or 12h";
	return NULL;
}

const char *value_address(const char *text, struct sockaddr_storage *address)
{
	static const char wanted[] =
		"yes, no, a port, or a numeric address and a port such as [::]:" DEFAULT_PORT;
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
					.ai_socktype = SOCK_STREAM };
	const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
	char host[NI_MAXHOST] = "127.0.0.1";
	int brackets = *text == '[';
	struct addrinfo *found;
	bool on = true;

	if (!value_boolean(text, &on))
		port = DEFAULT_PORT;
	if (colon && (colon == text || (brackets && colon[-1] != ']')))
		return wanted;
	if (colon && strncasecmp(text, "localhost:", strlen("localhost:")) != 0)
		snprintf(host, sizeof(host), "%.*s", (int)(colon - text) - 2 * brackets,
			 text + brackets);
	if (port[strspn(port, DIGITS)] || strtol(port, NULL, 10) < 1 ||
	    strtol(port, NULL, 10) > UINT16_MAX || getaddrinfo(host, port, &hints, &found))
		return wanted;

	*address = (struct sockaddr_storage){};
	if (on)
		memcpy(address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return NULL;
}

struct address_text address_format(const struct sockaddr_storage *address)
{
	struct address_text result = { "no" };
	char host[64], port[8];

	if (!getnameinfo((const struct sockaddr *)address, sizeof(*address), host, sizeof(host),
			 port, sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV))
		snprintf(result.text, sizeof(result.text),
			 address->ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
	return result;
}
