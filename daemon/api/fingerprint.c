// SPDX-License-Identifier: GPL-2.0-or-later
/* Names a bug by its program, its cause and the top of its stack: nothing that varies by run. */
#include <string.h>

#include "api/fingerprint.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "inspect/adapter.h"

#define METHOD 1
#define FRAMES 3
#define OUR_LIBRARIES "libmtectl"

/* FNV-1a, with each string's NUL as a separator. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
	text = text ?: "";
	do
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	while (*text++);
	return hash;
}

bool frame_is_wrapper(sd_json_variant *frame)
{
	const char *file = json_string(frame, "object");

	return (file && !strncmp(basename(file), OUR_LIBRARIES, strlen(OUR_LIBRARIES))) ||
	       adapters_skip_frame(file, json_string(frame, "symbol"));
}

/* Uses only what the binary itself says, so hosts agree whether they have debug files or not. */
static uint64_t hash_frame(uint64_t hash, sd_json_variant *frame)
{
	const char *symbol = json_string(frame, "symbol");
	char text[512];

	/* Compilers add suffixes such as ".part.0", which differ between builds. */
	if (symbol)
		snprintf(text, sizeof(text), "%.*s", (int)strcspn(symbol, "."), symbol);
	else
		snprintf(text, sizeof(text), "%s+%" PRIi64, json_string(frame, "build_id") ?: "",
			 json_integer(frame, "offset"));
	return hash_text(hash, text);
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

		if (!frame_is_wrapper(frame) && !json_boolean(frame, "inlined")) {
			hash = hash_frame(hash, frame);
			used++;
		}
	}
	snprintf(result.text, sizeof(result.text), "%d-%012" PRIx64, METHOD, hash >> 16);
	return result;
}
