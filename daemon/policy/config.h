/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files that a policy is written in. docs/operating.md has their format. */
#ifndef POLICY_CONFIG_H
#define POLICY_CONFIG_H

#include "policy/policy.h"

#define CONFIG_PATH "/etc/mtectl/mtectld.conf"

/* Each adds to @policy. A failure names the file, the line and the cause. */
int config_read_file(const char *path, struct policy *policy, struct failure *failure);
/* @path if it exists, and then the *.conf files in "@path.d" in order of name. */
int config_read_all(const char *path, struct policy *policy, struct failure *failure);

/* The daemon's own copy, which also has each rule's origin and whether it was escalated. */
int config_read_saved(const char *path, struct policy *policy, struct failure *failure);
/* Returns 1 if that changed the file. */
int config_save(const char *path, const struct policy *policy, struct failure *failure);

const char *selector_name(enum selector selector);

#endif
