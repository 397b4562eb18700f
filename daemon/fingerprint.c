// SPDX-License-Identifier: GPL-2.0-or-later
/* Names a bug by its program, its cause and the top of its stack: nothing that varies by run. */
#include <string.h>

#include "fingerprint.h"
#include "text.h"

#define METHOD 1
#define FRAMES 3

/* FNV-1a, with each string's NUL as a separator. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
	text = text ?: "";
	do
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	while (*text++);
	return hash;
}

/* The bug is in whoever passed the bad pointer to memcpy() and its kin. */
static bool is_in_libc(sd_json_variant *frame)
{
	const char *object = json_string(frame, "object");

	return object && !strncmp(basename(object), "libc.so", strlen("libc.so"));
}

static uint64_t hash_frame(uint64_t hash, sd_json_variant *frame)
{
	char offset[32];

	if (json_string(frame, "function"))
		return hash_text(hash, json_string(frame, "function"));
	snprintf(offset, sizeof(offset), "%" PRIi64, json_integer(frame, "offset"));
	return hash_text(hash_text(hash, json_string(frame, "build_id")), offset);
}

struct fingerprint fingerprint_of(sd_json_variant *report)
{
	sd_json_variant *stack = sd_json_variant_by_key(report, "stack");
	uint64_t hash = hash_text(0xcbf29ce484222325, basename(json_string(report, "exe") ?: ""));
	struct fingerprint result;
	size_t used = 0;

	hash = hash_text(hash, json_string(report, "cause"));
	for (size_t i = 0; i < sd_json_variant_elements(stack) && used < FRAMES; i++) {
		sd_json_variant *frame = sd_json_variant_by_index(stack, i);

		if (!is_in_libc(frame)) {
			hash = hash_frame(hash, frame);
			used++;
		}
	}
	snprintf(result.text, sizeof(result.text), "%d-%012" PRIx64, METHOD, hash >> 16);
	return result;
}
