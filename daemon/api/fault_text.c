// SPDX-License-Identifier: GPL-2.0-or-later
/* Splits a fault's line into its head and its stacks, and joins them again. */
#include <string.h>

#include "api/fault_text.h"
#include "base/cleanup.h"
#include "base/timestamp.h"

#define ID_PREFIX "{\"id\":"
#define STACKS_PREFIX ",\"stack\":["
#define MAX_COUNT (1LL << 40)
#define MAX_TIME (USEC_PER_SEC << 36)
#define MAX_NAME 256

static char *stack_fields[] = { "stack", "alloc_stack", "free_stack", "candidates", NULL };

int fault_text_format(sd_json_variant *fault, char **line)
{
	__autojson sd_json_variant *ordered = sd_json_variant_ref(fault);
	int err = sd_json_variant_filter(&ordered, stack_fields);

	if (err >= 0)
		err = sd_json_variant_filter(&ordered, (char *[]){ "id", NULL });
	for (char **name = stack_fields; *name && err >= 0; name++)
		if (sd_json_variant_by_key(fault, *name))
			err = sd_json_variant_set_field(&ordered, *name,
							sd_json_variant_by_key(fault, *name));
	if (err >= 0)
		err = sd_json_variant_format(ordered, 0, line);
	return err < 0 ? err : 0;
}

int fault_fields_check(struct fault_fields *fields, struct failure *failure)
{
	const char *const required[][2] = { { "uid", fields->uid },
					    { "time", fields->when },
					    { "host", fields->host },
					    { "bug", fields->bug },
					    { "cause", fields->cause } };

	if (fields->format > FAULT_FORMAT)
		return fail(failure, -EBADMSG, "the fault is in a newer format; upgrade mtectl");
	for (size_t i = 0; i < ARRAY_SIZE(required); i++)
		if (!required[i][1] || strlen(required[i][1]) > MAX_NAME)
			return fail(
				failure, -EAGAIN,
				"\"%s\" is missing or is no short string; use the output of 'mtectl export'",
				required[i][0]);
	if (timestamp_parse_exact(fields->when, &fields->time) || fields->time < 0 ||
	    fields->time > MAX_TIME)
		return fail(failure, -EBADMSG,
			    "\"time\" is not a time; write it like 2027-01-31T14:00:00Z");
	if (fields->count < 1 || fields->count > MAX_COUNT)
		return fail(
			failure, -EAGAIN,
			"\"count\" is not an integer from 1 to 2^40; use the output of 'mtectl export'");
	return 0;
}

/* SQLite checks the grammar, many times faster, but takes characters that sd-json will refuse. */
static bool has_valid_characters(const char *json)
{
	__autojson sd_json_variant *parsed = NULL;
	const char *next = json;

	while (*next >= ' ' && *next <= '~' && *next != '\\')
		next++;
	return !*next || sd_json_parse(json, 0, &parsed, NULL, NULL) >= 0;
}

/* Quotes inside a string are escaped, so the search cannot end in one. */
bool fault_text_split(const char *line, struct fault_text *text)
{
	const char *start = line;

	if (!strncmp(line, ID_PREFIX, strlen(ID_PREFIX)))
		start += strlen(ID_PREFIX) + strspn(line + strlen(ID_PREFIX), "0123456789");
	text->stacks = strstr(start, STACKS_PREFIX);
	if (!text->stacks || text->stacks == start || *start != (start == line ? '{' : ','))
		return false;
	text->head = strndup(start, text->stacks - start + 1);
	if (!text->head)
		return false;
	text->head[0] = '{';
	text->head[text->stacks - start] = '}';
	return has_valid_characters(text->head);
}

bool fault_text_has_valid_stacks(const struct fault_text *text)
{
	__autojson sd_json_variant *stacks = NULL;
	__autofree char *object = strdup(text->stacks);

	if (!object)
		return false;
	object[0] = '{';
	return sd_json_parse(object, 0, &stacks, NULL, NULL) >= 0 &&
	       sd_json_variant_filter(&stacks, stack_fields) >= 0 &&
	       !sd_json_variant_elements(stacks);
}

void fault_text_free(struct fault_text *text)
{
	free(TAKE(text->head));
}

int fault_make_repeat(sd_json_variant **fault, const char *uid, int64_t time, int64_t count)
{
	int err = sd_json_variant_merge_objectbo(
		fault, SD_JSON_BUILD_PAIR_STRING("uid", uid),
		SD_JSON_BUILD_PAIR_STRING("time", timestamp_format(time).text),
		SD_JSON_BUILD_PAIR_INTEGER("count", count),
		SD_JSON_BUILD_PAIR_BOOLEAN("repeat", true));

	return err < 0 ? err : 0;
}
