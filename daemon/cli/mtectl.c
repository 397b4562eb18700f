// SPDX-License-Identifier: GPL-2.0-or-later
/* The command's entry point: parses options, runs the verb, and prints its error. */
#include <getopt.h>
#include <locale.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "cli/cli.h"

/* These begin above the characters that getopt_long() returns for short options. */
enum option_bit {
	OPTION_PID = 1 << 8,
	OPTION_UNIT = 1 << 9,
	OPTION_MODE = 1 << 10,
	OPTION_AUDIT = 1 << 11,
	OPTION_NO_STACKS = 1 << 12,
	OPTION_SINCE = 1 << 13,
	OPTION_UNTIL = 1 << 14,
	OPTION_JSON = 1 << 15,
	OPTION_NO_LEGEND = 1 << 16,
	OPTION_DB = 1 << 17,
	OPTION_WHY = 1 << 18,
	OPTION_FORCE = 1 << 19,
	OPTION_HEAP_ONLY = 1 << 20,
};

#define SETTING_OPTIONS \
	(OPTION_MODE | OPTION_AUDIT | OPTION_NO_STACKS | OPTION_HEAP_ONLY | OPTION_FORCE)
#define TABLE_OPTIONS (OPTION_JSON | OPTION_NO_LEGEND)
#define CHANGE_OPTIONS (OPTION_PID | OPTION_UNIT | OPTION_WHY | OPTION_JSON)
#define QUERY_OPTIONS (OPTION_PID | OPTION_UNIT | OPTION_SINCE | OPTION_UNTIL | OPTION_DB)
#define ANY_NUMBER INT32_MAX

/* What getopt_long() returns for an operand, when its option string begins with "-". */
#define GETOPT_OPERAND 1

static const struct option options[] = {
	{ "pid", required_argument, NULL, OPTION_PID },
	{ "unit", required_argument, NULL, OPTION_UNIT },
	{ "mode", required_argument, NULL, OPTION_MODE },
	{ "audit", no_argument, NULL, OPTION_AUDIT },
	{ "no-stacks", no_argument, NULL, OPTION_NO_STACKS },
	{ "heap-only", no_argument, NULL, OPTION_HEAP_ONLY },
	{ "force", no_argument, NULL, OPTION_FORCE },
	{ "since", required_argument, NULL, OPTION_SINCE },
	{ "until", required_argument, NULL, OPTION_UNTIL },
	{ "db", required_argument, NULL, OPTION_DB },
	{ "why", required_argument, NULL, OPTION_WHY },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "no-legend", no_argument, NULL, OPTION_NO_LEGEND },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{},
};

static const struct verb {
	const char *name;
	int (*run)(const struct arguments *arguments, struct failure *failure);
	int options;
	int max_operands;
	const char *required_operand; /* its description, or NULL if none is needed */
} verbs[] = {
	{ "status", verb_status, OPTION_PID | TABLE_OPTIONS, 0, NULL },
	{ "enable", verb_enable, CHANGE_OPTIONS | SETTING_OPTIONS, 0, NULL },
	{ "disable", verb_disable, CHANGE_OPTIONS, 0, NULL },
	{ "run", verb_run, SETTING_OPTIONS, ANY_NUMBER, "a command" },
	{ "faults", verb_faults, QUERY_OPTIONS | TABLE_OPTIONS, 0, NULL },
	{ "bugs", verb_bugs, QUERY_OPTIONS | TABLE_OPTIONS, 0, NULL },
	{ "show", verb_show, OPTION_JSON | OPTION_DB, 1, "the ID of a fault or bug" },
	{ "watch", verb_watch, OPTION_PID | OPTION_UNIT | OPTION_SINCE | OPTION_JSON, 0, NULL },
	{ "export", verb_export, QUERY_OPTIONS | OPTION_JSON, 0, NULL },
	{ "import", verb_import, OPTION_DB, ANY_NUMBER, NULL },
	{ "report", verb_report, QUERY_OPTIONS, 0, NULL },
	{ "reload", verb_reload, OPTION_WHY, 0, NULL },
	{ "check-config", verb_check_config, 0, ANY_NUMBER, NULL },
	{ "doctor", verb_doctor, 0, 0, NULL },
};

static const char help[] =
	"Usage: mtectl [COMMAND] [OPTION...]\n"
	"Catches heap bugs in running processes with Arm memory tagging.\n"
	"\n"
	"  status [--pid N]          what is protected (the default command)\n"
	"  enable --pid N            protect a running process\n"
	"  enable --unit UNIT        protect a service, now and at every later start\n"
	"  disable --pid N | --unit UNIT   undo that\n"
	"  run -- COMMAND...         protect COMMAND and its children from the start\n"
	"  faults                    list faults\n"
	"  bugs                      list faults grouped by bug\n"
	"  show ID                   the report on a fault, or on a bug's first fault\n"
	"  watch                     print faults as they happen\n"
	"  export                    write faults as JSON lines\n"
	"  import --db FILE [PATH...]    merge exports or journals into a store\n"
	"  report > PAGE.html        write a page that ranks the bugs\n"
	"  reload                    apply /etc/mtectl/mtectld.conf and its drop-ins\n"
	"  check-config [FILE...]    check those files, or these, without the daemon\n"
	"  doctor                    what this host can do, and how to fix what it cannot\n"
	"\n"
	"For enable and run:\n"
	"  --mode sync|async|asymm|off   how tags are checked; the default is sync\n"
	"  --audit                   record faults and let the program carry on\n"
	"  --no-stacks               do not record where blocks are allocated and freed\n"
	"  --heap-only               leave the server's own allocators as they are\n"
	"  --force                   even if tags are known to break a part of the program\n"
	"For enable, disable and reload:\n"
	"  --why TEXT                the reason, for the journal\n"
	"For faults, bugs, export and report:\n"
	"  --since TIME, --until TIME    such as '2027-01-31 14:00', today or -2h\n"
	"  --unit UNIT, --pid N\n"
	"  --db FILE                 read this store, not the daemon's; also for show\n"
	"For output:\n"
	"  --json                    one object on each line\n"
	"  --no-legend               no headings\n";

bool parse_positive(const char *text, int64_t max, int64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoll(text, &end, 10);
	return !errno && !*end && *number > 0 && *number <= max;
}

static int parse_time(const char *text, int64_t *usec, struct failure *failure)
{
	if (timestamp_parse(text, clock_usec(CLOCK_REALTIME), usec))
		return fail(failure, -EUSAGE,
			    "'%s' is not a time; write it like '2027-01-31 14:00', today or -2h",
			    text);
	return 0;
}

static int parse_option(enum option_bit option, struct arguments *arguments,
			struct failure *failure)
{
	switch (option) {
	case OPTION_PID:
		if (!parse_positive(optarg, INT32_MAX, &arguments->pid))
			return fail(failure, -EUSAGE, "'%s' is not a pid; give one positive number",
				    optarg);
		break;
	case OPTION_MODE:
		if (mode_parse(optarg, &arguments->setting.mode))
			return fail(failure, -EUSAGE,
				    "'%s' is not a mode; use sync, async, asymm or off", optarg);
		break;
	case OPTION_SINCE:
		return parse_time(optarg, &arguments->since, failure);
	case OPTION_UNTIL:
		return parse_time(optarg, &arguments->until, failure);
	case OPTION_UNIT:
		arguments->unit = optarg;
		break;
	case OPTION_DB:
		arguments->db = optarg;
		break;
	case OPTION_WHY:
		arguments->why = optarg;
		break;
	case OPTION_AUDIT:
		arguments->setting.audit = true;
		break;
	case OPTION_NO_STACKS:
		arguments->setting.stacks = false;
		break;
	case OPTION_HEAP_ONLY:
		arguments->setting.heap_only = true;
		break;
	case OPTION_FORCE:
		arguments->setting.force = true;
		break;
	case OPTION_JSON:
		arguments->json = true;
		break;
	case OPTION_NO_LEGEND:
		arguments->legend = false;
		break;
	}
	return 0;
}

static const struct verb *find_verb(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		if (!strcmp(name, verbs[i].name))
			return &verbs[i];
	return NULL;
}

static int check_usage(const struct verb *verb, int given, char **operands, struct failure *failure)
{
	int count = 0;

	for (const struct option *option = options; option->name; option++)
		if (option->val >= OPTION_PID && option->val & given & ~verb->options)
			return fail(failure, -EUSAGE, "%s does not take --%s; see 'mtectl --help'",
				    verb->name, option->name);
	while (operands[count])
		count++;
	if (count > verb->max_operands)
		return fail(failure, -EUSAGE, "%s does not expect '%s'; see 'mtectl --help'",
			    verb->name, operands[verb->max_operands]);
	if (verb->required_operand && !count)
		return fail(failure, -EUSAGE, "%s needs %s; see 'mtectl --help'", verb->name,
			    verb->required_operand);
	return 0;
}

static int dispatch(int argc, char **argv, struct failure *failure)
{
	struct arguments arguments = { .setting = SETTING_DEFAULT, .legend = true };
	__autofree char **operands = calloc(argc + 1, sizeof(*operands));
	const struct verb *verb = NULL;
	int given = 0, count = 0, option, err;

	if (!operands)
		return fail(failure, -ENOMEM, "%m");
	/* What follows the command of "run" is that command's, with or without "--". */
	while (!(count && verb->run == verb_run) &&
	       (option = getopt_long(argc, argv, "-:h", options, NULL)) != -1) {
		if (option == 'h' || option == 'V') {
			fputs(option == 'h' ? help : "mtectl " VERSION "\n", stdout);
			return 0;
		}
		if (option == '?' || option == ':')
			return fail(failure, -EUSAGE, "%s '%s'; see 'mtectl --help'",
				    option == '?' ? "unknown option" : "a value must follow",
				    argv[optind - 1]);

		if (option != GETOPT_OPERAND) {
			given |= option;
			err = parse_option(option, &arguments, failure);
			if (err)
				return err;
		} else if (verb) {
			operands[count++] = optarg;
		} else {
			verb = find_verb(optarg);
			if (!verb)
				return fail(failure, -EUSAGE,
					    "unknown command '%s'; see 'mtectl --help'", optarg);
		}
	}
	while (optind < argc)
		operands[count++] = argv[optind++];

	if (!verb)
		verb = find_verb("status");
	arguments.operands = operands;
	err = check_usage(verb, given, operands, failure);
	if (err)
		return err;
	return verb->run(&arguments, failure);
}

int main(int argc, char **argv)
{
	__autofree char *message = NULL;
	struct failure failure;
	int err;

	setlocale(LC_CTYPE, "");
	err = dispatch(argc, argv, &failure);
	if (!err && (fflush(stdout) || ferror(stdout)))
		err = fail(&failure, -errno, "cannot write the output: %m");
	if (!err)
		return EXIT_SUCCESS;

	fflush(stdout);
	message = text_for_terminal(failure.text);
	fprintf(stderr, "mtectl: %s\n", message ?: "out of memory");
	return err == -EUSAGE ? 2 : EXIT_FAILURE;
}
