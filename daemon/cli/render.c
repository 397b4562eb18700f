// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns a fault's JSON into the text of "mtectl show". */
#include <string.h>

#include "api/fingerprint.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "cli/render.h"

#define GRANULE 16
#define TAGS_PER_ROW 16

static bool has_field(sd_json_variant *fault, const char *field)
{
	return sd_json_variant_by_key(fault, field);
}

static const char *text_of(sd_json_variant *fault, const char *field)
{
	return json_string(fault, field) ?: "?";
}

static bool field_equals(sd_json_variant *fault, const char *field, const char *value)
{
	return !strcmp(json_string(fault, field) ?: "", value);
}

/* Such as "a 24-byte palloc chunk in context 'ExprContext'". */
static struct cell describe_block(sd_json_variant *fault)
{
	const char *noun =
		json_string(fault, "object") ?: (has_field(fault, "pool") ? "frame" : "block");
	int64_t size = json_integer(fault, "block_size");
	struct cell block = size ? cell_printf("a %" PRIi64 "-byte %.32s", size, noun) :
				   cell_printf("a %.32s", noun);

	if (json_string(fault, "owner"))
		return cell_printf("%.64s in %.16s '%.64s'", block.text,
				   text_of(fault, "owner_kind"), text_of(fault, "owner"));
	if (json_boolean(fault, "was_reset"))
		return cell_printf("%.64s in a %.16s", block.text, text_of(fault, "owner_kind"));
	return block;
}

static struct cell describe_place(sd_json_variant *fault)
{
	int64_t offset = json_integer(fault, "block_offset"),
		size = json_integer(fault, "block_size");
	struct cell block = describe_block(fault);
	int64_t distance = offset;
	const char *relation = "into";

	if (!has_field(fault, "block_offset"))
		return cell_printf("at %s%s%.160s", text_of(fault, "address"),
				   has_field(fault, "object") ? ", in " : "",
				   has_field(fault, "object") ? block.text : "");
	if (!offset && field_equals(fault, "access", "free"))
		return cell_printf("of %.160s", block.text);

	if (offset < 0) {
		distance = -offset;
		relation = "before";
	} else if (size && offset >= size) {
		distance = offset - size;
		relation = "past the end of";
	}
	if (!distance)
		return cell_printf("%s %.160s", offset ? "just past the end of" : "at the start of",
				   block.text);
	return cell_printf("%" PRIi64 " byte%s %s %.160s", distance, distance == 1 ? "" : "s",
			   relation, block.text);
}

static struct cell describe_reset(sd_json_variant *fault)
{
	struct cell where = render_where(fault, "free_stack");

	if (!json_boolean(fault, "was_reset"))
		return (struct cell){};
	if (!strcmp(where.text, "-"))
		return cell_printf(", which was reset");
	return cell_printf(", which was reset at %.128s", where.text);
}

struct cell render_headline(sd_json_variant *fault)
{
	const char *cause = json_string(fault, "cause"), *syscall = json_string(fault, "syscall");

	if (!json_string(fault, "access"))
		return cell_printf("%s: an asynchronous tag fault, which has no address", cause);
	return cell_printf("%s: %s %s%s%s%s", cause, json_string(fault, "access"),
			   describe_place(fault).text, describe_reset(fault).text,
			   syscall ? ", in the system call " : "", syscall ?: "");
}

struct cell render_where(sd_json_variant *fault, const char *field)
{
	sd_json_variant *stack = sd_json_variant_by_key(fault, field);

	for (size_t i = 0; i < json_length(stack); i++) {
		sd_json_variant *frame = sd_json_variant_by_index(stack, i);
		const char *function = json_string(frame, "function");

		if (function && *function && !frame_is_wrapper(frame))
			return cell_printf("%.*s", (int)strcspn(function + 1, "(") + 1, function);
	}
	return cell_printf("-");
}

static void render_summary(sd_json_variant *fault)
{
	print_line("%s", render_headline(fault).text);
	if (!has_field(fault, "access"))
		print_line(
			"The access came before the stack below. In sync mode the report is precise.");
	if (json_boolean(fault, "follow_up"))
		print_line(
			"This came from the handler of an earlier fault. Read that first: mtectl show %s",
			json_string(fault, "bug"));
	if (json_boolean(fault, "repeat"))
		print_line("This stands for %" PRIi64
			   " repeats at one place. The details are those of an earlier one.",
			   json_integer(fault, "count"));
	if (json_boolean(fault, "uncertain"))
		print_line(
			"Only the pointer's tag says so: the block's place has been reused since.");
	if (json_boolean(fault, "found_at_free") && field_equals(fault, "access", "write"))
		print_line(
			"The write stayed within the last 16 bytes, so it was found when the block was freed.");
	if (field_equals(fault, "cause", "stripped-tag"))
		print_line(
			"The program removed the pointer's tag. That is an incompatibility and not a bug: "
			"keep the top byte of pointers, or do not protect this program.");
}

struct cell render_location(sd_json_variant *frame)
{
	const char *object = json_string(frame, "object"), *build = json_string(frame, "build_id");

	if (json_string(frame, "file"))
		return cell_printf("%s:%" PRIi64 "%s", json_string(frame, "file"),
				   json_integer(frame, "line"),
				   json_boolean(frame, "inlined") ? " (inlined)" : "");
	return cell_printf("(%s+0x%" PRIx64 "%s%s)", object ?: "unknown",
			   json_integer(frame, "offset"), build ? ", build " : "", build ?: "");
}

const char *render_stack_title(sd_json_variant *fault, const char *field)
{
	if (!strcmp(field, "free_stack") && json_boolean(fault, "was_reset"))
		return "Reset at";
	if (!strcmp(field, "free_stack"))
		return has_field(fault, "pool") ? "Evicted at" : "Freed at";
	if (!strcmp(field, "alloc_stack"))
		return has_field(fault, "pool") ? "Loaded at" : "Allocated at";
	return json_boolean(fault, "found_at_free") ? "Found at" : "Faulted at";
}

static void render_stack(sd_json_variant *fault, const char *field)
{
	sd_json_variant *frames = sd_json_variant_by_key(fault, field);

	if (json_length(frames))
		printf("\n%s:\n", render_stack_title(fault, field));
	for (size_t i = 0; i < json_length(frames); i++) {
		sd_json_variant *frame = sd_json_variant_by_index(frames, i);

		print_line("    #%zu %s %s", i, json_string(frame, "function") ?: "??",
			   render_location(frame).text);
	}
}

static void render_candidates(sd_json_variant *candidates)
{
	for (size_t i = 0; i < json_length(candidates); i++) {
		sd_json_variant *candidate = sd_json_variant_by_index(candidates, i);

		putchar('\n');
		print_line("Less likely, %s: %s, which has the same tag.",
			   text_of(candidate, "cause"), describe_place(candidate).text);
		render_stack(candidate, "free_stack");
		render_stack(candidate, "alloc_stack");
	}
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
		   text_of(fault, "bug"), cell_time(fault, "time").text, text_of(fault, "host"));
	print_line("  Process:  %s (%s), pid %" PRIi64 ", thread %" PRIi64 " (%s)",
		   text_of(fault, "name"), text_of(fault, "exe"), json_integer(fault, "pid"),
		   json_integer(fault, "tid"), text_of(fault, "thread"));
	if (has_field(fault, "user"))
		print_line("  User:     %" PRIi64, json_integer(fault, "user"));
	if (json_string(fault, "kernel"))
		print_line("  Kernel:   %s", json_string(fault, "kernel"));
	if (json_string(fault, "unit"))
		print_line("  Unit:     %s", json_string(fault, "unit"));
	print_line("  Mode:     %s, %s", text_of(fault, "mode"),
		   json_boolean(fault, "audit") ? "auditing" : "enforcing");
	if (has_field(fault, "pool"))
		print_line("  Frame:    %" PRIi64 " of pool %s", json_integer(fault, "frame"),
			   text_of(fault, "pool"));
	if (json_string(fault, "file"))
		print_line("  Page:     %s at offset %" PRIi64, json_string(fault, "file"),
			   json_integer(fault, "file_offset"));

	render_stack(fault, "stack");
	render_stack(fault, "free_stack");
	render_stack(fault, "alloc_stack");
	render_candidates(sd_json_variant_by_key(fault, "candidates"));
	render_tags(fault);
}
