// SPDX-License-Identifier: GPL-2.0-or-later
/* The names of modes and settings. */
#include <errno.h>
#include <strings.h>

#include "api/setting.h"
#include "base/cleanup.h"

static const char *const names[] = {
	[MTECTL_CHECK_OFF] = "off",
	[MTECTL_CHECK_SYNC] = "sync",
	[MTECTL_CHECK_ASYNC] = "async",
	[MTECTL_CHECK_ASYMM] = "asymm",
};

const char *mode_name(enum mtectl_check mode)
{
	return names[mode % ARRAY_SIZE(names)];
}

int mode_parse(const char *name, enum mtectl_check *mode)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcasecmp(name, names[i])) {
			*mode = i;
			return 0;
		}
	}
	return -EINVAL;
}

bool setting_equal(struct setting a, struct setting b)
{
	return a.mode == b.mode && a.audit == b.audit && a.stacks == b.stacks &&
	       a.force == b.force && a.heap_only == b.heap_only;
}

struct setting_words setting_words(struct setting setting)
{
	struct setting_words words;

	snprintf(words.text, sizeof(words.text), "%s%s%s%s%s", mode_name(setting.mode),
		 setting.audit ? ",audit" : "", setting.stacks ? "" : ",no-stacks",
		 setting.heap_only ? ",heap-only" : "", setting.force ? ",force" : "");
	return words;
}

bool setting_needs_device(struct setting setting)
{
	return setting.audit || setting.mode == MTECTL_CHECK_ASYMM;
}
