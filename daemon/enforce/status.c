// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns what attach/ reads of a process into JSON. */
#include <string.h>
#include <systemd/sd-login.h>

#include "attach/protection.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "enforce/active_policy.h"
#include "enforce/outcomes.h"
#include "enforce/status.h"
#include "process/identity.h"

#define PAIR_COVERAGE(protection, name)                                        \
	SD_JSON_BUILD_PAIR_CONDITION((protection).is_measured, #name "_bytes", \
				     SD_JSON_BUILD_UNSIGNED((protection).coverage.name))

static const char *const heap_names[] = {
	[HEAP_KIND_NONE] = "none",
	[HEAP_KIND_OWN] = "own",
	[HEAP_KIND_OURS] = "mtectl",
	[HEAP_KIND_UNKNOWN] = "unknown",
};

/* A refused process has nothing in it to say so. The text may be in @refusal. */
static const char *explain(const struct process *process, const struct protection *protection,
			   struct failure *refusal)
{
	__cleanup(identity_free) struct identity identity = {};
	char prefix[64];
	size_t length;

	if (protection->heap != HEAP_KIND_NONE || !active_policy_covers(process))
		return protection_reason(protection);
	if (!outcome_find_refusal(process, identity_read(process, &identity), refusal))
		return "a rule covers it, but mtectld has not attached to it; run 'mtectl reload' if this lasts";
	length = snprintf(prefix, sizeof(prefix), "cannot protect process %d: ", process->pid);
	return strncmp(refusal->text, prefix, length) ? refusal->text : refusal->text + length;
}

/* The names of the adapters whose @bits are set. */
static int list_adapters(sd_json_variant **list, const char *field, void *bits)
{
	const char *names[MAX_ADAPTERS + 1] = {}, **next = names;

	for (size_t i = 0; adapters[i]; i++)
		if (*(const uint64_t *)bits >> i & 1)
			*next++ = adapters[i]->name;
	return sd_json_variant_new_array_strv(list, (char **)names);
}

static int describe(struct module *module, const struct process *process, bool measure,
		    sd_json_variant **status, struct failure *failure)
{
	__autofree char *name = process_name(process), *exe = process_exe(process), *unit = NULL;
	struct protection protection;
	struct failure refusal;
	const char *reason;
	int err;

	err = protection_read(module, process, measure, &protection, failure);
	if (err)
		return err;
	reason = explain(process, &protection, &refusal);
	sd_pidfd_get_unit(process->pidfd, &unit);

	err = sd_json_buildo(
		status, SD_JSON_BUILD_PAIR_INTEGER("pid", process->pid),
		JSON_PAIR_TEXT("name", name), JSON_PAIR_TEXT("exe", exe),
		JSON_PAIR_TEXT("unit", unit),
		SD_JSON_BUILD_PAIR_STRING("mode", protection.state.flags & MTECTL_STATE_MIXED ?
							  "mixed" :
							  mode_name(protection.state.mode)),
		SD_JSON_BUILD_PAIR_BOOLEAN("audit",
					   !!(protection.state.flags & MTECTL_STATE_AUDIT)),
		SD_JSON_BUILD_PAIR_BOOLEAN("protected", !reason), JSON_PAIR_TEXT("reason", reason),
		SD_JSON_BUILD_PAIR_BOOLEAN("from_start", !reason && protection.from_start),
		SD_JSON_BUILD_PAIR_STRING("heap", heap_names[protection.heap]),
		SD_JSON_BUILD_PAIR_BOOLEAN("stacks", protection.has_stacks),
		SD_JSON_BUILD_PAIR_INTEGER("threads", protection.state.threads),
		JSON_PAIR_TEXT("carves", protection_own_memory(&protection, exe)),
		SD_JSON_BUILD_PAIR_BOOLEAN("heap_only", protection.heap_only),
		SD_JSON_BUILD_PAIR_CALLBACK("adapters", list_adapters,
					    &protection.covered_allocators),
		SD_JSON_BUILD_PAIR_CALLBACK("uncovered_allocators", list_adapters,
					    &protection.uncovered_allocators),
		PAIR_COVERAGE(protection, tagged), PAIR_COVERAGE(protection, uncovered),
		PAIR_COVERAGE(protection, large), PAIR_COVERAGE(protection, shared));
	return err < 0 ? fail(failure, err, "cannot make the status of process %d: %m",
			      process->pid) :
			 0;
}

static int connect_module(struct module **module, struct failure *failure)
{
	int err = module_connect(module);

	return err ? fail(failure, err, "cannot reach the kernel module: %m; try again") : 0;
}

int status_describe(const struct process *process, bool measure, sd_json_variant **status,
		    struct failure *failure)
{
	__cleanup(module_disconnectp) struct module *module = NULL;
	int err = connect_module(&module, failure);

	if (err)
		return err;
	return describe(module, process, measure, status, failure);
}

bool status_uses_tags(struct module *module, const struct process *process)
{
	struct mtectl_state state;
	struct failure ignored;

	return !module_get(module, process, &state, &ignored) &&
	       (state.mode != MTECTL_CHECK_OFF ||
		state.flags & (MTECTL_STATE_TAGGED_ADDR | MTECTL_STATE_MIXED));
}

struct listing {
	struct module *module;
	uid_t viewer;
	const struct rule *scope;
	sd_json_variant **list;
};

static bool is_listed(const struct listing *listing, const struct process *process)
{
	__cleanup(identity_free) struct identity identity = {};

	if (listing->viewer && process_owner(process) != listing->viewer)
		return false;
	if (listing->scope)
		return rule_matches(listing->scope, identity_read(process, &identity));
	return status_uses_tags(listing->module, process) || active_policy_covers(process);
}

/* Processes that exit meanwhile are left out. */
static int list_one(const struct process *process, void *data)
{
	__autojson sd_json_variant *status = NULL;
	const struct listing *listing = data;
	struct failure ignored;

	if (!is_listed(listing, process) ||
	    describe(listing->module, process, true, &status, &ignored))
		return 0;
	return sd_json_variant_append_array(listing->list, status);
}

int status_list(uid_t viewer, const struct rule *scope, sd_json_variant **list,
		struct failure *failure)
{
	__cleanup(module_disconnectp) struct module *module = NULL;
	__autojson sd_json_variant *found = NULL;
	int err = connect_module(&module, failure);

	if (err)
		return err;
	err = sd_json_variant_new_array(&found, NULL, 0);
	if (err >= 0)
		err = process_for_each(list_one,
				       &(struct listing){ module, viewer, scope, &found });
	if (err < 0)
		return fail(failure, err, "cannot list the processes: %m; try again");
	*list = TAKE(found);
	return 0;
}
