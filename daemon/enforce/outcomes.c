// SPDX-License-Identifier: GPL-2.0-or-later
/* A table of fixed size, in which the entry that has gone unused for longest makes room. */
#include <ctype.h>
#include <pthread.h>

#include "base/hash.h"
#include "base/timestamp.h"
#include "enforce/outcomes.h"

#define MAX_OUTCOMES 1024
#define REPEAT_USEC (3600 * USEC_PER_SEC)
/* Even different programs get no more than a burst of entries in an interval. */
#define INTERVAL_USEC (60 * USEC_PER_SEC)
#define BURST 200
/* Stands for the pid in a text, so that one text fits all processes of a program. */
#define PID_MARK '\1'

struct outcome {
	uint64_t program;
	uid_t user;
	bool is_refusal;
	int64_t noted, used, logged; /* monotonic times; 0 for never */
	char *text;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct outcome outcomes[MAX_OUTCOMES];
static size_t outcome_count;
static int64_t interval_start;
static unsigned int entries_in_interval;

static uint64_t hash_program(struct subject subject)
{
	return hash_string(hash_string(0, subject.exe), subject.unit);
}

/* Failures name a process as "process 123" or "/proc/123". */
static char *mark_pid(const char *text, pid_t pid)
{
	static const char *const prefixes[] = { "process ", "/proc/" };
	char *marked = strdup(text);

	for (size_t i = 0; marked && i < ARRAY_SIZE(prefixes); i++) {
		for (char *at = strstr(marked, prefixes[i]); at; at = strstr(at, prefixes[i])) {
			char *end;

			at += strlen(prefixes[i]);
			if (!isdigit((unsigned char)*at) || strtol(at, &end, 10) != pid)
				continue;
			*at = PID_MARK;
			memmove(at + 1, end, strlen(end) + 1);
		}
	}
	return marked;
}

static void fill_in_pid(const char *marked, pid_t pid, struct failure *result)
{
	size_t length = 0;

	*result->text = '\0';
	for (; *marked && length < sizeof(result->text); marked++)
		length += snprintf(result->text + length, sizeof(result->text) - length,
				   *marked == PID_MARK ? "%d" : "%c",
				   *marked == PID_MARK ? pid : *marked);
}

static struct outcome *find(uint64_t program, uid_t user, const char *text)
{
	for (struct outcome *outcome = outcomes; outcome < outcomes + outcome_count; outcome++)
		if (outcome->program == program && outcome->user == user &&
		    !strcmp(outcome->text, text))
			return outcome;
	return NULL;
}

static struct outcome *find_last_refusal(uint64_t program, uid_t user)
{
	struct outcome *last = NULL;

	for (struct outcome *outcome = outcomes; outcome < outcomes + outcome_count; outcome++)
		if (outcome->program == program && outcome->user == user && outcome->is_refusal &&
		    (!last || outcome->noted > last->noted))
			last = outcome;
	return last;
}

/* Successes only keep the journal quiet, so they go before any refusal, which status needs. */
static struct outcome *make_room(void)
{
	struct outcome *victim = outcomes;

	if (outcome_count < MAX_OUTCOMES)
		return &outcomes[outcome_count++];
	for (struct outcome *outcome = outcomes; outcome < outcomes + MAX_OUTCOMES; outcome++)
		if (outcome->is_refusal == victim->is_refusal ? outcome->used < victim->used :
								victim->is_refusal)
			victim = outcome;
	free(TAKE(victim->text));
	return victim;
}

static bool should_log(struct outcome *outcome, int64_t now)
{
	if (outcome->logged && now - outcome->logged < REPEAT_USEC)
		return false;
	if (now - interval_start >= INTERVAL_USEC) {
		interval_start = now;
		entries_in_interval = 0;
	}
	if (entries_in_interval == BURST)
		return false;
	entries_in_interval++;
	outcome->logged = now;
	return true;
}

bool outcome_note(const struct process *process, struct subject subject, bool is_refusal,
		  const char *text)
{
	__autofree char *marked = mark_pid(text, process->pid);
	uint64_t program = hash_program(subject);
	int64_t now = clock_usec(CLOCK_MONOTONIC);
	uid_t user = process_user(process);
	struct outcome *outcome;
	bool is_news;

	if (!marked)
		return true;
	pthread_mutex_lock(&mutex);
	outcome = find(program, user, marked);
	if (!outcome) {
		outcome = make_room();
		*outcome = (struct outcome){ program, user, is_refusal, .text = TAKE(marked) };
	}
	outcome->noted = now;
	outcome->used = now;
	is_news = should_log(outcome, now);
	pthread_mutex_unlock(&mutex);
	return is_news;
}

bool outcome_find_refusal(const struct process *process, struct subject subject,
			  struct failure *refusal)
{
	uint64_t program = hash_program(subject);
	uid_t user = process_user(process);
	struct outcome *outcome;

	pthread_mutex_lock(&mutex);
	outcome = find_last_refusal(program, user);
	/* A server is often started by root, and changes its user afterwards. */
	if (!outcome)
		outcome = find_last_refusal(program, 0);
	if (outcome) {
		outcome->used = clock_usec(CLOCK_MONOTONIC);
		fill_in_pid(outcome->text, process->pid, refusal);
	}
	pthread_mutex_unlock(&mutex);
	return outcome;
}
