// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes process names, paths and symbols, which may be any bytes, safe for JSON and terminals. */
#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>
#include <wctype.h>

#include "base/cleanup.h"
#include "base/text.h"

/* sd-json refuses noncharacters too. */
static bool is_unicode(wchar_t character)
{
	return character <= 0x10ffff && (character & 0xfffe) != 0xfffe &&
	       (character < 0xfdd0 || character > 0xfdef);
}

/* Direction overrides count as printable, but rearrange the rest of the line. */
static bool is_harmless(wchar_t character)
{
	return iswprint(character) && (character < 0x202a || character > 0x202e) &&
	       (character < 0x2066 || character > 0x2069);
}

static locale_t utf8;

static void load_utf8(void)
{
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static char *escape(const char *bytes, bool (*belongs)(wchar_t character))
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	char *result = malloc(strlen(bytes) * 4 + 1), *end = result;
	locale_t previous;

	if (!result)
		return NULL;
	pthread_once(&once, load_utf8);

	previous = uselocale(utf8);
	while (*bytes) {
		wchar_t character;
		ssize_t length =
			(ssize_t)mbrtowc(&character, bytes, strnlen(bytes, 4), &(mbstate_t){});

		if (length > 0 && belongs(character)) {
			end = mempcpy(end, bytes, length);
			bytes += length;
		} else {
			end += sprintf(end, "\\x%02x", (unsigned char)*bytes++);
		}
	}
	uselocale(previous);
	*end = '\0';
	return result;
}

char *text_as_utf8(const char *bytes)
{
	return escape(bytes, is_unicode);
}

char *text_for_terminal(const char *bytes)
{
	return escape(bytes, is_harmless);
}

int text_build_json(sd_json_variant **result, const char *name, void *bytes)
{
	__autofree char *text = bytes ? text_as_utf8(bytes) : NULL;

	if (!bytes)
		return sd_json_variant_new_null(result);
	return text ? sd_json_variant_new_string(result, text) : -ENOMEM;
}

const char *json_string(sd_json_variant *object, const char *name)
{
	sd_json_variant *field = sd_json_variant_by_key(object, name);

	return sd_json_variant_is_string(field) ? sd_json_variant_string(field) : NULL;
}

int64_t json_integer(sd_json_variant *object, const char *name)
{
	sd_json_variant *field = sd_json_variant_by_key(object, name);
	int64_t value = sd_json_variant_is_integer(field) ? sd_json_variant_integer(field) : 0;

	return MAX(MIN(value, INT64_MAX / 2), -(INT64_MAX / 2));
}

bool json_boolean(sd_json_variant *object, const char *name)
{
	sd_json_variant *field = sd_json_variant_by_key(object, name);

	return sd_json_variant_is_boolean(field) && sd_json_variant_boolean(field);
}

size_t json_length(sd_json_variant *array)
{
	return sd_json_variant_is_array(array) ? sd_json_variant_elements(array) : 0;
}
