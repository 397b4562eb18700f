/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The values in the configuration. Each parser gives NULL, or says what it wanted. */
#ifndef POLICY_CONFIG_VALUES_H
#define POLICY_CONFIG_VALUES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

const char *value_boolean(const char *text, bool *value);
/* In hundredths of a per cent. */
const char *value_percent(const char *text, unsigned int *share);
const char *value_size(const char *text, int64_t *bytes);
const char *value_age(const char *text, int64_t *usec);
/* Gives AF_UNSPEC for "no". */
const char *value_address(const char *text, struct sockaddr_storage *address);

struct address_text {
	char text[80];
};

struct address_text address_format(const struct sockaddr_storage *address);

#endif
