// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "cleanup.h"
#include "fault_text.h"
#include "text.h"
#include "timestamp.h"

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

static int check_fields(struct fault_text *text, struct failure *failure)
{
	static const char *const required[] = { "uid", "time", "host", "bug", "cause" };

	if (json_integer(text->fields, "format") > FAULT_FORMAT)
		return fail(failure, -EBADMSG, "the fault is in a newer format; upgrade mtectl");
	for (size_t i = 0; i < ARRAY_SIZE(required); i++) {
		const char *value = json_string(text->fields, required[i]);

		if (!value || strlen(value) > MAX_NAME)
			return fail(
				failure, -EAGAIN,
				"\"%s\" is missing or is no short string; use the output of 'mtectl export'",
				required[i]);
	}
	if (timestamp_parse_exact(json_string(text->fields, "time"), &text->time) ||
	    text->time < 0 || text->time > MAX_TIME)
		return fail(failure, -EBADMSG,
			    "\"time\" is not a time; write it like 2027-01-31T14:00:00Z");
	text->count = json_integer(text->fields, "count");
	if (text->count < 1 || text->count > MAX_COUNT)
		return fail(
			failure, -EAGAIN,
			"\"count\" is not a number from 1 to 2^40; use the output of 'mtectl export'");
	return 0;
}

/* Quotes inside a string are escaped, so the search cannot end in one. */
int fault_text_split(const char *line, struct fault_text *text, struct failure *failure)
{
	const char *start = line;
	size_t length;

	if (!strncmp(line, ID_PREFIX, strlen(ID_PREFIX)))
		start += strlen(ID_PREFIX) + strspn(line + strlen(ID_PREFIX), "0123456789");
	text->stacks = strstr(start, STACKS_PREFIX);
	if (text->stacks && text->stacks > start && *start == (start == line ? '{' : ',')) {
		length = text->stacks - start;
		text->head = strndup(start, length + 1);
		if (!text->head)
			return fail(failure, -ENOMEM, "%m");
		text->head[0] = '{';
		text->head[length] = '}';
		if (sd_json_parse(text->head, 0, &text->fields, NULL, NULL) >= 0 &&
		    !sd_json_variant_by_key(text->fields, "id"))
			return check_fields(text, failure);
	}
	return fail(failure, -EAGAIN,
		    "the list \"stack\" is missing; use the output of 'mtectl export'");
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
	text->fields = sd_json_variant_unref(text->fields);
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
