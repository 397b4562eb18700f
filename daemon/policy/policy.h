/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rules for what is protected and how, and the decisions that follow from them. No I/O. */
#ifndef POLICY_POLICY_H
#define POLICY_POLICY_H

#include <stdint.h>
#include <sys/socket.h>
#include <systemd/sd-id128.h>

#include "api/setting.h"
#include "base/cleanup.h"
#include "base/failure.h"

#define MAX_RULES 1000
#define PATTERN_MAX 180
#define ALL_HOSTS 10000
/* The origin of the rules that do not come from a file. */
#define ORIGIN_COMMAND "mtectl enable --unit"

enum selector {
	SELECT_NOTHING,
	SELECT_UNIT,
	SELECT_EXECUTABLE,
	SELECT_CGROUP,
};

struct rule {
	enum selector selector;
	char pattern[PATTERN_MAX + 1];
	char alias[256]; /* an executable's real path */
	struct setting setting;
	unsigned int share; /* of ALL_HOSTS */
	bool escalated;	    /* to sync, after an asynchronous fault */
	char origin[128];
};

/* The limits of the store. */
struct retention {
	int64_t max_size; /* bytes */
	int64_t max_age;  /* microseconds */
};

#define RETENTION_DEFAULT ((struct retention){ 256 << 20, 90 * 86400 * 1000000LL })

struct policy {
	struct rule *rules;
	size_t count;
	struct retention retention;
	struct sockaddr_storage metrics; /* AF_UNSPEC for none */
};

#define POLICY_DEFAULT ((struct policy){ .retention = RETENTION_DEFAULT })

/* What rules choose a process by. Any may be NULL. */
struct subject {
	const char *unit, *exe, *cgroup;
};

int policy_add(struct policy *policy, const struct rule *rule, struct failure *failure);
int policy_copy(const struct policy *policy, struct policy *copy, struct failure *failure);
void policy_free(struct policy *policy);
/* The last rule that matches, or NULL. */
const struct rule *policy_match(const struct policy *policy, struct subject subject);
/* The last rule for exactly this unit, or NULL. */
const struct rule *policy_unit_rule(const struct policy *policy, const char *unit);

/* Drops the rules that have not reached a host of @rank, and replaces modes that are not in @modes. */
void policy_fit_to_host(struct policy *policy, unsigned int rank, unsigned int modes);
/* Carries over from @previous what files do not say: rules made by command, and escalations. */
int policy_inherit(struct policy *policy, const struct policy *previous, struct failure *failure);
/* Makes @next a copy of @policy in which @rule is its unit's rule by command. Mode off means none. */
int policy_with_unit(const struct policy *policy, const struct rule *rule, struct policy *next,
		     struct failure *failure);
/* Moves the rules that have @rule's target and setting to sync mode. */
void policy_escalate(struct policy *policy, const struct rule *rule);

bool rule_same_target(const struct rule *a, const struct rule *b);
bool rule_matches(const struct rule *rule, struct subject subject);
/* Its mode is off if @rule is NULL or exempts. */
struct setting rule_setting(const struct rule *rule);
/* Checks @name, and adds ".service" if it has no type. */
int rule_set_unit(struct rule *rule, const char *name, struct failure *failure);

/* From 0 to ALL_HOSTS - 1. A rule applies on the hosts whose rank is below its share. */
unsigned int host_rank(sd_id128_t identity);

#endif
