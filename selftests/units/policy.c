// SPDX-License-Identifier: GPL-2.0-or-later
/* Units for reading the configuration and matching its rules. */
#include <string.h>
#include <sys/mman.h>

#include "policy/config.h"
#include "policy/config_values.h"
#include "units.h"

static struct failure failure;
static struct policy policy;

static int parse_with(int (*reader)(const char *, struct policy *, struct failure *),
		      const char *text)
{
	char path[64];
	int fd = memfd_create("config", 0);

	ck_assert_int_eq(write(fd, text, strlen(text)), strlen(text));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	policy_free(&policy);
	policy = POLICY_DEFAULT;
	return reader(path, &policy, &failure);
}

static int parse(const char *text)
{
	return parse_with(config_read_file, text);
}

static const char *words_for(struct subject subject)
{
	static struct setting_words words;

	words = setting_words(rule_setting(policy_match(&policy, subject)));
	return words.text;
}

UNIT(configuration_reads_as_people_write_it)
{
	ck_assert_int_eq(
		parse("\xef\xbb\xbf[ rule ] # db\r\n\r\n  uNiT = \"db\"  # why\r\n  mode=ASYNC ; x\r\n"
		      "\tAudit=On\r\nPercent=0.29 %\r\n[Daemon]\r\nMetrics=[::1]:80\r\n"
		      "StoreMaxSize=2 GiB\r\nStoreMaxAge=2 days"),
		0);
	ck_assert_str_eq(words_for((struct subject){ .unit = "db.service" }), "async,audit");
	ck_assert_uint_eq(policy.rules[0].share, 29);
	ck_assert_str_eq(address_format(&policy.metrics).text, "[::1]:80");
	ck_assert_int_eq(policy.retention.max_size, 2LL << 30);
	ck_assert_int_eq(policy.retention.max_age, 2 * 86400000000LL);
}

UNIT(ages_are_read_as_systemd_reads_them)
{
	static const struct {
		const char *text;
		int64_t seconds;
	} cases[] = {
		{ "6M", 15778800 },	{ "6m", 360 },	    { "6 Months", 15778800 },
		{ "6 MIN", 360 },	{ "1y", 31557600 }, { "1.5d", 129600 },
		{ "1w 2d12h", 820800 }, { "90D", 7776000 },
	};
	static const char *const wrong[] = { "",     "90",   "0d",  "6mo",   "6ms",
					     "1d 5", "1,5d", "-1d", "99999y" };
	int64_t usec;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ck_assert_ptr_null(value_age(cases[i].text, &usec));
		ck_assert_int_eq(usec, cases[i].seconds * 1000000);
	}
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		ck_assert_msg(value_age(wrong[i], &usec), "'%s' was accepted", wrong[i]);
}

UNIT(a_comment_sign_in_quotes_is_text)
{
	ck_assert_int_eq(parse("[Rule]\nExecutable=\"/opt/db #2/run\" # the \"new\" one\n"
			       "[Rule]\nExecutable = '/opt/a\" #b'\n[Rule]\nCGroup=/a#b #c\n"),
			 0);
	ck_assert_str_eq(policy.rules[0].pattern, "/opt/db #2/run");
	ck_assert_str_eq(policy.rules[1].pattern, "/opt/a\" #b");
	ck_assert_str_eq(policy.rules[2].pattern, "/a#b");
}

UNIT(the_saved_policy_of_format_1_is_read)
{
	ck_assert_int_eq(
		parse_with(
			config_read_saved,
			"# The policy in force, kept by mtectld.\n"
			"[Daemon]\nMetrics=127.0.0.1:9748\nStoreMaxSize=256M\nStoreMaxAge=7776000s\n\n"
			"[Rule]\nExecutable=\"/opt/a\" #b\"\nMode=sync\nAudit=1\nStacks=0\nForce=1\n"
			"Escalated=0\nOrigin=db #2.conf:1\n\n"
			"[Rule]\nUnit=\"db.service\"\nMode=async\nAudit=0\nStacks=1\nForce=0\n"
			"Escalated=1\nOrigin=mtectl enable --unit\n"),
		0);
	ck_assert_int_eq(policy.retention.max_age, RETENTION_DEFAULT.max_age);
	ck_assert_str_eq(words_for((struct subject){ .exe = "/opt/a\" #b" }),
			 "sync,audit,no-stacks,force");
	ck_assert_str_eq(policy.rules[0].origin, "db #2.conf:1");
	ck_assert_str_eq(words_for((struct subject){ .unit = "db.service" }), "sync");
	ck_assert_str_eq(policy.rules[1].origin, ORIGIN_COMMAND);
}

UNIT(configuration_errors_name_line_and_cause)
{
	static const char *const cases[][2] = {
		{ "Unit=a", ":1: Unit= is in no section" },
		{ "\n[Rules]", ":2: [Rules] is not a section" },
		{ "[Rule]\nMode=sync\n[Rule]\nUnit=a", ":1: this rule chooses nothing" },
		{ "[Rule]\nUnit=a\nUnit=b", ":3: this rule has Unit= already" },
		{ "[Rule]\nUnit=a b", ":2: 'a b' is not a unit's name" },
		{ "[Rule]\nUnit=a\nPercent=0,5", ":3: '0,5' will not do" },
		{ "[Rule]\nUnit=a\nPercent=101", ":3: '101' will not do" },
		{ "[Rule]\nUnit=a\nOrigin=x", ":3: Origin= is unknown" },
		{ "[Rule]\nExecutable=redis", ":2: 'redis' will not do" },
		{ "[Rule]\nCGroup=/", ":2: '/' will not do" },
		{ "[Daemon]\nMetrics=example.org:80", ":2: 'example.org:80' will not do" },
		{ "[Daemon]\nStoreMaxSize=256", ":2: '256' will not do" },
		{ "[Daemon]\nMetrics", ":2: 'Metrics' is not a setting" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ck_assert_int_lt(parse(cases[i][0]), 0);
		ck_assert_msg(strstr(failure.text, cases[i][1]), "%s", failure.text);
	}
}

UNIT(rules_are_limited)
{
	static const char rule[] = "[Rule]\nUnit=a\n";
	static char text[(MAX_RULES + 1) * sizeof(rule)];
	char *end = text;

	for (int i = 0; i < MAX_RULES; i++)
		end = stpcpy(end, rule);
	ck_assert_int_eq(parse(text), 0);
	stpcpy(end, rule);
	ck_assert_int_eq(parse(text), -E2BIG);
	ck_assert_pstr_ne(strstr(failure.text, ":2001: there are more than 1000 rules"), NULL);
}

UNIT(the_last_matching_rule_counts)
{
	ck_assert_int_eq(parse("[Rule]\nCGroup=/db.slice/\nMode=async\n[Rule]\nUnit=pg@.service\n"
			       "[Rule]\nExecutable=/opt/jit\nMode=off\n"),
			 0);
	ck_assert_str_eq(words_for((struct subject){ .cgroup = "/db.slice/a" }), "async");
	ck_assert_str_eq(words_for((struct subject){ "pg@17.service", NULL, "/db.slice" }), "sync");
	ck_assert_str_eq(words_for((struct subject){ "pg@17.service", "/opt/jit (deleted)", NULL }),
			 "off,no-stacks");
	ck_assert_ptr_null(
		policy_match(&policy, (struct subject){ "pg.service", "/opt/jit2", "/db.slice2" }));
}
