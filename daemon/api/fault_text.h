/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A fault as one line of JSON: the form in which it is exported, logged and stored. */
#ifndef API_FAULT_TEXT_H
#define API_FAULT_TEXT_H

#include <stdbool.h>
#include <systemd/sd-json.h>

#include "base/failure.h"

#define FAULT_FORMAT 1
#define FAULT_TEXT_MAX (2 << 20)

/* The MESSAGE_ID of a fault's journal entry. packaging/mtectl.catalog explains it. */
#define MESSAGE_FAULT "5f1c3b0e8a6d4c27b9e04d7a61c2f853"

/* The stacks come last. Many faults share them, so they are parsed and stored only once. */
struct fault_text {
	char *head;	    /* an object of its own, without "id" */
	const char *stacks; /* the rest of the line, from the comma on */
};

/* The fields of the head that the store has columns for. */
struct fault_fields {
	const char *uid, *when, *host, *bug, *cause, *machine, *unit, *exe, *build_id;
	int64_t format, count, user, pid, time;
	bool follow_up;
};

/* Puts the stacks last and leaves out "id". The caller frees @line. */
int fault_text_format(sd_json_variant *fault, char **line);
/* False if @line is laid out in another way. It must outlive @text. */
bool fault_text_split(const char *line, struct fault_text *text);
bool fault_text_has_valid_stacks(const struct fault_text *text);
void fault_text_free(struct fault_text *text);

/* Also sets the time. -EAGAIN if a field is missing, and so may be among the stacks. */
int fault_fields_check(struct fault_fields *fields, struct failure *failure);

/* Makes @fault stand for @count more like it, at addresses that are not known. */
int fault_make_repeat(sd_json_variant **fault, const char *uid, int64_t time, int64_t count);

#endif
