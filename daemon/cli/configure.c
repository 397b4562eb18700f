// SPDX-License-Identifier: GPL-2.0-or-later
/* The verbs for the configuration files: reload and check-config. */
#include "base/host.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/listing.h"
#include "policy/config.h"

int verb_reload(const struct arguments *arguments, struct failure *failure)
{
	__autojson sd_json_variant *parameters = NULL, *reply = NULL;

	if (sd_json_buildo(&parameters, JSON_PAIR_TEXT("why", arguments->why)) < 0)
		return fail(failure, -ENOMEM, "%m");
	return client_call("Reload", parameters, &reply, failure);
}

/* Reads the files in @paths, or if there are none the daemon's own. */
static int read_policy(char **paths, struct policy *policy, struct failure *failure)
{
	if (!*paths)
		return config_read_all(CONFIG_PATH, policy, failure);
	for (; *paths; paths++) {
		int err = config_read_file(*paths, policy, failure);

		if (err)
			return err;
	}
	return 0;
}

int verb_check_config(const struct arguments *arguments, struct failure *failure)
{
	__cleanup(policy_free) struct policy policy = POLICY_DEFAULT;
	unsigned int rank = host_rank(host_identity());
	int err = read_policy(arguments->operands, &policy, failure);

	if (err)
		return err;
	for (size_t i = 0; i < policy.count; i++) {
		const struct rule *rule = &policy.rules[i];

		print_line("%s=%s: %s on %g%% of hosts%s", selector_name(rule->selector),
			   rule->pattern, setting_words(rule->setting).text, rule->share / 100.0,
			   rank < rule->share ? "" : ", not on this one");
	}
	print_line("The configuration is good. This host joins a roll-out at %g%%.",
		   (rank + 1) / 100.0);
	return 0;
}
