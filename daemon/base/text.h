/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Escaping untrusted text, and reading fields of untrusted JSON. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <systemd/sd-json.h>

/* These give copies, which the caller frees, with invalid or unprintable bytes spelled as \xNN. */
char *text_as_utf8(const char *bytes);
char *text_for_terminal(const char *bytes);

int text_build_json(sd_json_variant **result, const char *name, void *bytes);

/* A field for a string from outside. NULL gives null. */
#define JSON_PAIR_TEXT(name, bytes) \
	SD_JSON_BUILD_PAIR_CALLBACK(name, text_build_json, (void *)(bytes))

#define JSON_PAIR_IF_SET(name, number) \
	SD_JSON_BUILD_PAIR_CONDITION(!!(number), name, SD_JSON_BUILD_INTEGER(number))

/* Fields that are absent or of another type read as NULL, 0 and false. */
const char *json_string(sd_json_variant *object, const char *name);
/* Clamped, so that the sum or difference of two results cannot overflow. */
int64_t json_integer(sd_json_variant *object, const char *name);
size_t json_length(sd_json_variant *array);
bool json_boolean(sd_json_variant *object, const char *name);

#endif
