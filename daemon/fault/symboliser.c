// SPDX-License-Identifier: GPL-2.0-or-later
/* A program that crashes again and again is symbolised once. */
#include <pthread.h>
#include <string.h>

#include "base/cleanup.h"
#include "fault/symboliser.h"
#include "process/worker.h"

#define KNOWN_STACKS 64
#define SYMBOLISE_SECONDS 60

/* A program can steer the hash, so what it may share is compared exactly. */
struct key {
	uint64_t hash;
	uint32_t user, owner;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct known {
	struct key key;
	char *text;
} known[KNOWN_STACKS];

static char *recall(struct key key)
{
	const struct known *slot = &known[key.hash % KNOWN_STACKS];
	char *text = NULL;

	pthread_mutex_lock(&lock);
	if (slot->text && !memcmp(&slot->key, &key, sizeof(key)))
		text = strdup(slot->text);
	pthread_mutex_unlock(&lock);
	return text;
}

static void remember(struct key key, const char *text)
{
	struct known *slot = &known[key.hash % KNOWN_STACKS];

	pthread_mutex_lock(&lock);
	free(slot->text);
	*slot = (struct known){ key, strdup(text) };
	pthread_mutex_unlock(&lock);
}

WORKER_JOB(symbolise_job, .run = report_symbolise, .seconds = SYMBOLISE_SECONDS,
	   .returns_text = true);

int symbolise(const struct target *target, const struct evidence *evidence,
	      sd_json_variant **stacks)
{
	struct key key = { report_stacks_key(target, evidence), evidence->record.user,
			   evidence->record.fault.owner };
	__autofree char *text = recall(key);
	int err;

	if (text)
		return sd_json_parse(text, 0, stacks, NULL, NULL);
	text = malloc(REPORT_STACKS_MAX);
	if (!text)
		return -ENOMEM;
	err = worker_call(&symbolise_job, target, evidence, sizeof(*evidence), text,
			  REPORT_STACKS_MAX);
	if (err)
		return err;
	err = sd_json_parse(text, 0, stacks, NULL, NULL);
	if (err >= 0)
		remember(key, text);
	return err;
}
