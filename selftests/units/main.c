// SPDX-License-Identifier: GPL-2.0-or-later
/* With --wait, says "ready" and waits for a line first, so that it can be attached to. */
#include <string.h>

#include "program.h"
#include "units.h"

#define TIMEOUT_SECONDS 300

static Suite *suite;

/* Each test is a case of its own, for CK_RUN_CASE, and tagged with its file, for CK_INCLUDE_TAGS. */
void unit_register(const char *file, const TTest *test)
{
	TCase *group = tcase_create(test->name);

	if (!suite)
		suite = suite_create("mtectl");
	tcase_set_tags(group, basename(file));
	tcase_set_timeout(group, TIMEOUT_SECONDS);
	tcase_add_test(group, test);
	suite_add_tcase(suite, group);
}

int main(int argc, char **argv)
{
	SRunner *runner = srunner_create(suite);
	bool passed;

	if (argc > 1 && !strcmp(argv[1], "--wait")) {
		say("ready");
		await_line();
	}
	dup2(STDERR_FILENO, STDOUT_FILENO);
	srunner_run_all(runner, CK_NORMAL);
	passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
	srunner_free(runner);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
