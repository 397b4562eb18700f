// SPDX-License-Identifier: GPL-2.0-or-later
/* A file is refused by line, or gives a policy that the daemon's saved copy brings back. */
#include "fuzz.h"
#include "policy/config.h"
#include "policy/config_values.h"

static const char sample[] =
	"[Daemon]\nMetrics=[::1]:80\nStoreMaxSize=2G\nStoreMaxAge=9d\n"
	"[Rule]\nUnit=pg@.service\nMode=async\nAudit=yes # why\nPercent=0.5\n"
	"[Rule]\nExecutable=\"/opt/a b/c\"\nStacks=no\n[Rule]\nCGroup=/db.slice\nForce=1\n";

static const char *const words[] = { "",
				     " ",
				     " #",
				     " ;",
				     "\"",
				     "'",
				     "/",
				     "//",
				     "\r",
				     "\t",
				     "\\",
				     "%s",
				     "\xff",
				     "\xef\xbb\xbf",
				     "[Rule]\n",
				     "[Daemon]\n",
				     "off",
				     "asymm",
				     "0",
				     "-1",
				     "1e9",
				     "65536",
				     "999999T",
				     "99999999w",
				     "99999999999999999999",
				     "[",
				     "[::%1]:1",
				     "0.0.0.0:1",
				     "localhost:1",
				     "@.",
				     "a.scope",
				     "\"/a \"",
				     "/a /",
				     "\"/a\"\"",
				     "/a #b",
				     "/a\t#b",
				     "\"/a #b\"",
				     NULL };

static void check_same(const struct policy *read, const struct policy *restored)
{
	REQUIRE(read->count == restored->count);
	REQUIRE(read->retention.max_age == restored->retention.max_age &&
		read->retention.max_size == restored->retention.max_size);
	REQUIRE(!strcmp(address_format(&read->metrics).text,
			address_format(&restored->metrics).text));
	for (size_t i = 0; i < read->count; i++) {
		const struct rule *a = &read->rules[i], *b = &restored->rules[i];

		REQUIRE(a->selector == b->selector && !strcmp(a->pattern, b->pattern));
		REQUIRE(setting_equal(a->setting, b->setting) && !strcmp(a->origin, b->origin));
	}
}

unsigned int fuzz_config(void)
{
	__cleanup(policy_free) struct policy read = POLICY_DEFAULT, restored = POLICY_DEFAULT;
	FILE *file = fopen("input", "w");
	struct failure failure;
	char text[MUTANT_MAX];
	size_t length = mutate(sample, words, text);

	REQUIRE(file && fwrite(text, 1, length, file) == length && !fclose(file));
	if (config_read_file("input", &read, &failure)) {
		REQUIRE(!strncmp(failure.text, "input:", 6) && !strchr(failure.text, '\n'));
		return 0;
	}
	REQUIRE(config_save("saved", &read, &failure) >= 0);
	REQUIRE(!config_read_saved("saved", &restored, &failure));
	check_same(&read, &restored);
	return 1;
}
