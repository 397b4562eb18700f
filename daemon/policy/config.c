// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads and writes configuration files, line by line. */
#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/replace_file.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "policy/config.h"
#include "policy/config_values.h"

#define MAX_FILE_SIZE (1 << 20)
#define LINE_MAX_LENGTH 195
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum section {
	SECTION_NONE,
	SECTION_DAEMON,
	SECTION_RULE
};

struct parser {
	const char *path;
	bool saved;
	struct policy *policy;
	enum section section;
	struct rule rule;
	int line, section_line;
	size_t size;
	struct failure cause;
};

const char *selector_name(enum selector selector)
{
	static const char *const names[] = { "", "Unit", "Executable", "CGroup" };

	return names[selector];
}

static int end_section(struct parser *parser)
{
	int err = 0;

	if (parser->section == SECTION_RULE && !parser->rule.selector)
		err = fail(&parser->cause, -EINVAL,
			   "this rule chooses nothing; add Unit=, Executable= or CGroup=");
	else if (parser->section == SECTION_RULE)
		err = policy_add(parser->policy, &parser->rule, &parser->cause);
	if (err)
		parser->line = parser->section_line;
	return err;
}

static int begin_section(struct parser *parser, const char *header)
{
	__autofree char *file = text_for_terminal(basename(parser->path));
	int err = end_section(parser), end = 0;
	char name[8] = "";

	if (err)
		return err;
	if (sscanf(header, "[ %7[A-Za-z] ] %n", name, &end) != 1 || !end ||
	    !strchr("#;", header[end]) ||
	    (strcasecmp(name, "Rule") != 0 && strcasecmp(name, "Daemon") != 0))
		return fail(&parser->cause, -EINVAL, "%s is not a section; use [Rule] or [Daemon]",
			    header);
	parser->section = strcasecmp(name, "Rule") ? SECTION_DAEMON : SECTION_RULE;
	parser->section_line = parser->line;
	parser->rule = (struct rule){ .setting = SETTING_DEFAULT, .share = ALL_HOSTS };
	snprintf(parser->rule.origin, sizeof(parser->rule.origin), "%.100s:%d", file ?: "",
		 parser->line);
	return 0;
}

static int set_selector(struct parser *parser, enum selector selector, const char *value)
{
	__autofree char *plain = text_for_terminal(value), *real = NULL;
	struct rule *rule = &parser->rule;
	size_t length = strlen(value);

	if (rule->selector)
		return fail(&parser->cause, -EINVAL,
			    "this rule has %s= already; begin another with [Rule]",
			    selector_name(rule->selector));
	if (selector == SELECT_UNIT)
		return rule_set_unit(rule, value, &parser->cause);

	while (length && value[length - 1] == '/')
		length--;
	if (*value != '/' || !length || length > PATTERN_MAX || !plain ||
	    strcmp(plain, value) != 0 || strpbrk(value, "*?;") ||
	    (selector == SELECT_CGROUP && !strncmp(value, "/sys/fs/cgroup", 14)))
		return fail(&parser->cause, -EINVAL,
			    "'%s' will not do for %s=; give one plain path, such as %s", value,
			    selector_name(selector),
			    selector == SELECT_CGROUP ? "/system.slice/db.slice" :
							"/usr/bin/redis-server");
	rule->selector = selector;
	snprintf(rule->pattern, sizeof(rule->pattern), "%.*s", (int)length, value);
	real = selector == SELECT_EXECUTABLE ? realpath(value, NULL) : NULL;
	strlcpy(rule->alias, real ?: rule->pattern, sizeof(rule->alias));
	return 0;
}

/* @wanted is what a parser of config_values.h gave. */
static int check_value(struct parser *parser, const char *key, const char *value,
		       const char *wanted)
{
	if (wanted)
		return fail(&parser->cause, -EINVAL, "'%s' will not do for %s=; give %s", value,
			    key, wanted);
	return 0;
}

static int set_in_rule(struct parser *parser, const char *key, const char *value)
{
	struct rule *rule = &parser->rule;
	const char *wanted = NULL;

	for (enum selector selector = SELECT_UNIT; selector <= SELECT_CGROUP; selector++)
		if (!strcasecmp(key, selector_name(selector)))
			return set_selector(parser, selector, value);

	if (!strcasecmp(key, "Mode"))
		wanted =
			mode_parse(value, &rule->setting.mode) ? "sync, async, asymm or off" : NULL;
	else if (!strcasecmp(key, "Audit"))
		wanted = value_boolean(value, &rule->setting.audit);
	else if (!strcasecmp(key, "Stacks"))
		wanted = value_boolean(value, &rule->setting.stacks);
	else if (!strcasecmp(key, "HeapOnly"))
		wanted = value_boolean(value, &rule->setting.heap_only);
	else if (!strcasecmp(key, "Force"))
		wanted = value_boolean(value, &rule->setting.force);
	else if (!strcasecmp(key, "Percent"))
		wanted = value_percent(value, &rule->share);
	else if (parser->saved && !strcmp(key, "Escalated"))
		wanted = value_boolean(value, &rule->escalated);
	else if (parser->saved && !strcmp(key, "Origin"))
		strlcpy(rule->origin, value, sizeof(rule->origin));
	else
		return fail(&parser->cause, -EINVAL,
			    "%s= is unknown; [Rule] takes Unit, Executable, CGroup, Mode, Audit, "
			    "Stacks, HeapOnly, Force and Percent",
			    key);
	return check_value(parser, key, value, wanted);
}

static int set_in_daemon(struct parser *parser, const char *key, const char *value)
{
	struct policy *policy = parser->policy;
	const char *wanted;

	if (!strcasecmp(key, "Metrics"))
		wanted = value_address(value, &policy->metrics);
	else if (!strcasecmp(key, "StoreMaxSize"))
		wanted = value_size(value, &policy->retention.max_size);
	else if (!strcasecmp(key, "StoreMaxAge"))
		wanted = value_age(value, &policy->retention.max_age);
	else
		return fail(&parser->cause, -EINVAL,
			    "%s= is unknown; [Daemon] takes Metrics, StoreMaxSize and StoreMaxAge",
			    key);
	return check_value(parser, key, value, wanted);
}

static int set_value(struct parser *parser, const char *key, const char *value)
{
	if (parser->section == SECTION_RULE)
		return set_in_rule(parser, key, value);
	if (parser->section == SECTION_DAEMON)
		return set_in_daemon(parser, key, value);
	return fail(&parser->cause, -EINVAL,
		    "%s= is in no section; put [Rule] or [Daemon] above it", key);
}

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t");
}

static bool is_comment_or_end(const char *text)
{
	return strchr("#;", text[strspn(text, " \t")]);
}

/* Takes off a comment that ends the line, and quotes. Within quotes, "#" and ";" are text. */
static char *plain_value(char *value)
{
	char *start = value + strspn(value, " \t");

	if (*start == '"' || *start == '\'') {
		for (char *end = strchr(start + 1, *start); end; end = strchr(end + 1, *start)) {
			if (is_comment_or_end(end + 1)) {
				*end = '\0';
				return start + 1;
			}
		}
	}
	for (char *at = value; *at; at++) {
		if (isblank(*at) && is_comment_or_end(at)) {
			*at = '\0';
			break;
		}
	}
	return trim(value);
}

/* config_save() puts no comment after a value, so a path in its quotes may hold anything. */
static char *saved_value(char *value)
{
	size_t length = strlen(value);

	if (length < 2 || *value != '"' || value[length - 1] != '"')
		return value;
	value[length - 1] = '\0';
	return value + 1;
}

static int parse_line(struct parser *parser, char *text, size_t length)
{
	char *equals;

	parser->size += length;
	if (parser->size > MAX_FILE_SIZE)
		return fail(&parser->cause, -EFBIG, "the file is larger than 1 MiB; split it");
	if (strlen(text) != length)
		return fail(&parser->cause, -EINVAL, "there is a NUL byte; save the file as UTF-8");
	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	text = trim(text);
	if (strchr(text, '\r'))
		return fail(&parser->cause, -EINVAL,
			    "lines end in CR alone; save the file with LF or CRLF");

	if (*text == '[')
		return begin_section(parser, text);
	if (!*text || strchr("#;", *text))
		return 0;
	if (strlen(text) > LINE_MAX_LENGTH)
		return fail(&parser->cause, -EINVAL, "the line is longer than %d bytes; shorten it",
			    LINE_MAX_LENGTH);
	equals = strchr(text, '=');
	if (!equals)
		return fail(&parser->cause, -EINVAL, "'%s' is not a setting; write Key=Value",
			    text);
	*equals = '\0';
	return set_value(parser, trim(text),
			 parser->saved ? saved_value(equals + 1) : plain_value(equals + 1));
}

static int parse_file(struct parser *parser, FILE *file)
{
	for (;;) {
		char text[4096];
		size_t length = 0;
		int byte = 0, err;

		/* Not getline(), which would read all of /dev/zero. */
		while (length < sizeof(text) - 1 && byte != '\n' && (byte = getc(file)) != EOF)
			text[length++] = (char)byte;
		if (ferror(file))
			return fail(&parser->cause, -errno, "cannot read on: %m");
		if (!length)
			return end_section(parser);
		text[length] = '\0';
		parser->line++;
		if (byte != '\n' && byte != EOF)
			return fail(&parser->cause, -EINVAL,
				    "the line is far too long; is this a configuration file?");
		err = parse_line(parser, text, length);
		if (err)
			return err;
	}
}

static int read_file(const char *path, bool saved, struct policy *policy, struct failure *failure)
{
	struct parser parser = { .path = path, .saved = saved, .policy = policy };
	__cleanup(fclosep) FILE *file = NULL;
	struct stat status;
	int err;

	if (!stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISCHR(status.st_mode))
		return fail(failure, -EINVAL, "%s is not a file; give one, or move this away",
			    path);
	file = fopen(path, "re");
	if (!file)
		return fail(failure, -errno, "cannot read %s: %m; check its path and rights", path);
	err = parse_file(&parser, file);
	if (err)
		return fail(failure, err, "%s:%d: %s", path, parser.line, parser.cause.text);
	return 0;
}

int config_read_file(const char *path, struct policy *policy, struct failure *failure)
{
	return read_file(path, false, policy, failure);
}

int config_read_saved(const char *path, struct policy *policy, struct failure *failure)
{
	return access(path, F_OK) ? 0 : read_file(path, true, policy, failure);
}

static int is_drop_in(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && !strcasecmp(strrchr(entry->d_name, '.') ?: "", ".conf");
}

int config_read_all(const char *path, struct policy *policy, struct failure *failure)
{
	__autofree struct dirent **entries = NULL;
	char name[PATH_MAX];
	int count, err = 0;

	if (!access(path, F_OK) || errno != ENOENT)
		err = config_read_file(path, policy, failure);
	if (err)
		return err;
	snprintf(name, sizeof(name), "%s.d", path);
	count = scandir(name, &entries, is_drop_in, alphasort);
	if (count < 0 && errno != ENOENT)
		return fail(failure, -errno, "cannot read %s: %m; check its rights", name);
	for (int i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "%s.d/%s", path, entries[i]->d_name);
		if (!err)
			err = config_read_file(name, policy, failure);
		free(entries[i]);
	}
	return err;
}

int config_save(const char *path, const struct policy *policy, struct failure *failure)
{
	__autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return fail(failure, -ENOMEM, "%m");
	fprintf(out,
		"# The policy in force, kept by mtectld. To change it, edit " CONFIG_PATH ".\n"
		"[Daemon]\nMetrics=%s\nStoreMaxSize=%" PRIi64 "M\nStoreMaxAge=%llds\n",
		address_format(&policy->metrics).text, policy->retention.max_size >> 20,
		policy->retention.max_age / USEC_PER_SEC);
	for (size_t i = 0; i < policy->count; i++) {
		const struct rule *rule = &policy->rules[i];

		fprintf(out,
			"\n[Rule]\n%s=\"%s\"\nMode=%s\nAudit=%d\nStacks=%d\nHeapOnly=%d\nForce=%d\nEscalated=%d\nOrigin=%s\n",
			selector_name(rule->selector), rule->pattern, mode_name(rule->setting.mode),
			rule->setting.audit, rule->setting.stacks, rule->setting.heap_only,
			rule->setting.force, rule->escalated, rule->origin);
	}
	if (fclose(out))
		return fail(failure, -ENOMEM, "%m");
	return replace_file(path, text, failure);
}
