// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "cleanup.h"
#include "listing.h"
#include "render.h"
#include "text.h"

#define GRANULE 16
#define TAGS_PER_ROW 16

static bool has(sd_json_variant *fault, const char *field)
{
	return sd_json_variant_by_key(fault, field);
}

static bool is(sd_json_variant *fault, const char *field, const char *value)
{
	return !strcmp(json_string(fault, field) ?: "", value);
}

static struct cell describe_place(sd_json_variant *fault)
{
	int64_t offset = json_integer(fault, "block_offset"),
		size = json_integer(fault, "block_size");
	const char *noun = has(fault, "pool") ? "frame" : "block";
	struct cell block =
		size ? cell_printf("a %" PRIi64 "-byte %s", size, noun) : cell_printf("a %s", noun);
	int64_t distance = offset;
	const char *relation = "into";

	if (!has(fault, "block_offset"))
		return cell_printf("at %s", json_string(fault, "address"));
	if (!offset && is(fault, "access", "free"))
		return cell_printf("of %.64s", block.text);

	if (offset < 0) {
		distance = -offset;
		relation = "before";
	} else if (size && offset >= size) {
		distance = offset - size;
		relation = "past the end of";
	}
	if (!distance)
		return cell_printf("%s %.64s", offset ? "just past the end of" : "at the start of",
				   block.text);
	return cell_printf("%" PRIi64 " byte%s %s %.64s", distance, distance == 1 ? "" : "s",
			   relation, block.text);
}

static void render_summary(sd_json_variant *fault)
{
	const char *cause = json_string(fault, "cause"), *syscall = json_string(fault, "syscall");

	if (!has(fault, "access")) {
		print_line("%s: an asynchronous tag fault, which has no address", cause);
		print_line(
			"The access came before the stack below. In sync mode the report is precise.");
		return;
	}
	print_line("%s: %s %s%s%s", cause, json_string(fault, "access"), describe_place(fault).text,
		   syscall ? ", in the system call " : "", syscall ?: "");

	if (json_boolean(fault, "uncertain"))
		print_line(
			"Only the pointer's tag says so: the block's place has been reused since.");
	if (json_boolean(fault, "found_at_free") && is(fault, "access", "write"))
		print_line(
			"The write stayed within the last 16 bytes, so it was found when the block was freed.");
	if (is(fault, "cause", "stripped-tag"))
		print_line(
			"The program removed the pointer's tag. That is an incompatibility and not a bug: "
			"keep the top byte of pointers, or do not protect this program.");
}

static void render_frame(size_t number, sd_json_variant *frame)
{
	const char *function = json_string(frame, "function"),
		   *object = json_string(frame, "object");
	const char *inlined = json_boolean(frame, "inlined") ? " (inlined)" : "";

	if (json_string(frame, "file"))
		print_line("    #%zu %s %s:%" PRIi64 "%s", number, function ?: "??",
			   json_string(frame, "file"), json_integer(frame, "line"), inlined);
	else
		print_line("    #%zu %s (%s+0x%" PRIx64 ")", number, function ?: "??",
			   object				  ?:
				   json_string(frame, "build_id") ?:
								    "unknown",
			   json_integer(frame, "offset"));
}

static void render_stack(sd_json_variant *fault, const char *field, const char *title)
{
	sd_json_variant *frames = sd_json_variant_by_key(fault, field);

	if (!sd_json_variant_elements(frames))
		return;
	printf("\n%s:\n", title);
	for (size_t i = 0; i < sd_json_variant_elements(frames); i++)
		render_frame(i, sd_json_variant_by_index(frames, i));
}

static void render_tags(sd_json_variant *fault)
{
	const char *tags = json_string(fault, "memory_tags") ?: "";
	size_t count = strspn(tags, "0123456789abcdef?"), faulting = count / 2;
	uint64_t first =
		(strtoull(json_string(fault, "address") ?: "", NULL, 16) / GRANULE - faulting) *
		GRANULE;

	if (!count)
		return;
	printf("\nMemory tags, one for each 16 bytes; the pointer has tag %" PRIx64 ":",
	       json_integer(fault, "pointer_tag"));
	for (size_t i = 0; i < count; i++) {
		if (i % TAGS_PER_ROW == 0)
			printf("\n    0x%" PRIx64 ":", first + i * GRANULE);
		printf("%c%c", i == faulting ? '[' : i == faulting + 1 ? ']' : ' ', tags[i]);
	}
	putchar('\n');
}

void render_report(sd_json_variant *fault)
{
	render_summary(fault);
	putchar('\n');
	print_line("  Fault:    %" PRIi64 " of bug %s, %s on %s", json_integer(fault, "id"),
		   json_string(fault, "bug"), cell_time(fault, "time").text,
		   json_string(fault, "host"));
	print_line("  Process:  %s (%s), pid %" PRIi64 ", thread %" PRIi64 " (%s)",
		   json_string(fault, "name"), json_string(fault, "exe"),
		   json_integer(fault, "pid"), json_integer(fault, "tid"),
		   json_string(fault, "thread"));
	if (json_string(fault, "unit"))
		print_line("  Unit:     %s", json_string(fault, "unit"));
	print_line("  Mode:     %s, %s", json_string(fault, "mode"),
		   json_boolean(fault, "audit") ? "auditing" : "enforcing");
	if (has(fault, "pool"))
		print_line("  Frame:    %" PRIi64 " of pool %s", json_integer(fault, "frame"),
			   json_string(fault, "pool"));
	if (json_string(fault, "file"))
		print_line("  Page:     %s at offset %" PRIi64, json_string(fault, "file"),
			   json_integer(fault, "file_offset"));

	render_stack(fault, "stack",
		     json_boolean(fault, "found_at_free") ? "Found at" : "Faulted at");
	render_stack(fault, "free_stack", has(fault, "pool") ? "Evicted at" : "Freed at");
	render_stack(fault, "alloc_stack", has(fault, "pool") ? "Loaded at" : "Allocated at");
	render_tags(fault);
}
