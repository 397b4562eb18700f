// SPDX-License-Identifier: GPL-2.0-or-later
/* A line is refused as bad input, or every query and the report can cope with it. */
#include "base/text.h"
#include "cli/render.h"
#include "fuzz.h"
#include "store/store_query.h"

static const char sample[] =
	"{\"id\":7,\"format\":1,\"uid\":\"u\",\"count\":2,\"time\":\"2027-01-31T14:00:00.5Z\","
	"\"host\":\"h\",\"machine\":\"m\",\"bug\":\"1-a\",\"cause\":\"buffer-overflow\",\"pid\":3,"
	"\"exe\":\"/e\",\"unit\":\"s.service\",\"build_id\":\"ab\",\"follow_up\":false,"
	"\"access\":\"write\",\"address\":\"0x10\",\"block_offset\":9,\"block_size\":8,"
	"\"memory_tags\":\"12?\",\"pool\":\"p\",\"stack\":[{\"function\":\"f()\",\"file\":\"a.c\","
	"\"line\":1}],\"alloc_stack\":[{\"object\":\"o\",\"offset\":4}],\"free_stack\":[],"
	"\"candidates\":[{\"cause\":\"c\",\"block_offset\":-1,\"alloc_stack\":[]}]}";

static const char *const words[] = { "null",
				     "true",
				     "[]",
				     "{}",
				     "[[1]]",
				     "\"\"",
				     "0",
				     "-1",
				     "1.5",
				     "1e999",
				     "-0",
				     "1099511627776",
				     "9223372036854775807",
				     "-9223372036854775808",
				     "18446744073709551616",
				     "-99999999999999999999",
				     "1e99999999999999999999",
				     "\"\\u0000\"",
				     "\"\\ud800\"",
				     "\"\\uffff\"",
				     "\"\\u001b[2J\"",
				     "\"\xff\"",
				     "\"%n\"",
				     "\"9999-12-31\"",
				     "\"0000-01-01\"",
				     ",\"stack\":[",
				     "\"id\":1,",
				     "{\"stack\":[]}",
				     " ",
				     NULL };

static void check_answer(struct store *store, const char *method, struct query query)
{
	__autojson sd_json_variant *reply = NULL;
	struct failure failure;

	REQUIRE(!store_answer(store, method, &query, &reply, &failure));
	if (!strcmp(method, "ListFaults")) {
		sd_json_variant *fault =
			sd_json_variant_by_index(sd_json_variant_by_key(reply, "faults"), 0);

		REQUIRE(json_integer(fault, "id") == store_last_id(store));
		render_report(fault);
		print_line("%s", render_where(fault, "stack").text);
	}
}

unsigned int fuzz_import(void)
{
	static struct store *store;
	FILE *file = fopen("input", "w");
	struct failure failure;
	char line[MUTANT_MAX];
	int64_t id;

	mutate(sample, words, line);
	REQUIRE(file && fputs(line, file) >= 0 && !fclose(file));
	REQUIRE(store || !store_open("store", STORE_IMPORT, &store, &failure));
	REQUIRE(!store_begin(store, &failure));
	id = store_add(store, line, 0, &failure);
	REQUIRE(id > 0 || id == -EBADMSG);
	if (id > 0) {
		check_answer(store, "ListFaults", (struct query){});
		check_answer(store, "ListBugs", (struct query){});
		check_answer(store, "ListBugs", (struct query){ .since = 1 });
		check_answer(store, "DescribeBug",
			     (struct query){ .bug = "1-a", .until = 1LL << 60 });
	}
	store_end(store, -ECANCELED, &failure);
	return id > 0;
}
