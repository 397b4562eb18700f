// SPDX-License-Identifier: GPL-2.0-or-later
/* A Redis module with a deliberate use-after-free, for the demo and the tests. */
#include "program.h"

struct redis;
struct redis_string;

struct session {
	long id;
	const char *name;
	size_t name_length;
	long long greetings;
	char scratch[64];
};

int RedisModule_OnLoad(struct redis *redis, struct redis_string **argv, int argc);

static void *(*redis_calloc)(size_t count, size_t size);
static void (*redis_free)(void *pointer);
static const char *(*redis_text)(const struct redis_string *string, size_t *length);
static int (*redis_reply)(struct redis *redis, long long number);

static FRAME struct session *session_open(const struct redis_string *name)
{
	struct session *session = redis_calloc(1, sizeof(*session));

	session->name = redis_text(name, &session->name_length);
	return session;
}

static FRAME void session_close(struct session *session)
{
	redis_free(session);
}

static int greet_command(struct redis *redis, struct redis_string **argv, int argc)
{
	struct session *session = session_open(argv[argc - 1]);

	session_close(session);
	return redis_reply(redis, session->greetings);
}

/* The context begins with the function that looks up the rest of Redis's module API. */
int RedisModule_OnLoad(struct redis *redis, struct redis_string **argv, int argc)
{
	int (*look_up)(const char *name, void *result) = *(void **)redis;
	void (*describe)(struct redis *redis, const char *name, int version, int api);
	int (*add_command)(struct redis *redis, const char *name, __typeof__(greet_command) *run,
			   const char *flags, int first_key, int last_key, int key_step);

	if (look_up("RedisModule_Calloc", &redis_calloc) ||
	    look_up("RedisModule_Free", &redis_free) ||
	    look_up("RedisModule_StringPtrLen", &redis_text) ||
	    look_up("RedisModule_ReplyWithLongLong", &redis_reply) ||
	    look_up("RedisModule_SetModuleAttribs", &describe) ||
	    look_up("RedisModule_CreateCommand", &add_command))
		return 1;
	describe(redis, "planted", 1, 1);
	return add_command(redis, "planted.greet", greet_command, "readonly", 0, 0, 0);
}
