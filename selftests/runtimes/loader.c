// SPDX-License-Identifier: GPL-2.0-or-later
/* Loads libraries and calls their functions, as its input says. It has a second thread. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "program.h"

/* Where functions are looked up: globally, or in the last library that was opened by itself. */
static void *scope = RTLD_DEFAULT;
static char *block;
static size_t size = 40;

static void *idle(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

static void *function(const char *name)
{
	void *found = dlsym(scope, name);

	REQUIRE(found);
	return found;
}

static const char *load(const char *name)
{
	REQUIRE(dlopen(name, RTLD_NOW | RTLD_GLOBAL));
	return "loaded";
}

static const char *enter(void *library)
{
	REQUIRE(library);
	scope = library;
	return "loaded";
}

static const char *open_deeply(const char *name)
{
	return enter(dlopen(name, RTLD_NOW | RTLD_DEEPBIND));
}

static const char *open_in_namespace(const char *name)
{
	return enter(dlmopen(LM_ID_NEWLM, name, RTLD_NOW));
}

static const char *close_scope(const char *unused)
{
	REQUIRE(!dlclose(scope));
	scope = RTLD_DEFAULT;
	return "closed";
}

/* More often than a heap has places for patches. */
static const char *reload(const char *name)
{
	for (int i = 0; i < 130; i++)
		REQUIRE(!dlclose(dlopen(name, RTLD_NOW)));
	return "reloaded";
}

static const char *describe_block(void)
{
	REQUIRE(!strcmp(block, "kept"));
	return tag_of(block) ? "tagged" : "untagged";
}

static const char *allocate(const char *name)
{
	block = memcpy(((typeof(malloc) *)function(name))(size), "kept", 5);
	return describe_block();
}

static const char *grow(const char *name)
{
	size *= 2;
	block = ((typeof(realloc) *)function(name))(block, size);
	return describe_block();
}

static const char *release(const char *name)
{
	((typeof(free) *)function(name))(block);
	return "freed";
}

static const char *touch_block(const char *unused)
{
	touch(block);
	return "touched";
}

static const char *call(const char *name)
{
	return ((const char *(*)(void))function(name))();
}

static const char *become(const char *user)
{
	REQUIRE(!setuid(strtol(user, NULL, 10)));
	return "changed";
}

static void forbid(unsigned int first_call, unsigned int last_call, unsigned int action)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGE, first_call, 0, 2),
		BPF_JUMP(BPF_JMP | BPF_JGT, last_call, 1, 0),
		BPF_STMT(BPF_RET, action),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};

	REQUIRE(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
		!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		       &(struct sock_fprog){ ARRAY_SIZE(code), code }));
}

/* Then makes the heap give memory back, which takes madvise(). */
static const char *forbid_madvise(const char *how)
{
	void *large = malloc(40 << 20);

	REQUIRE(large);
	forbid(SYS_madvise, SYS_madvise,
	       strcmp(how, "kill") ? SECCOMP_RET_ERRNO | EPERM : SECCOMP_RET_KILL_PROCESS);
	free(launder(large));
	return "filtered";
}

/* Frees a locked block after it has given up locking and unlocking. */
static const char *forbid_locks(const char *unused)
{
	void *secret = malloc(8192);

	REQUIRE(secret && !mlock(launder(secret), 8192));
	forbid(SYS_mlock, SYS_munlock, SECCOMP_RET_KILL_PROCESS);
	free(launder(secret));
	return "filtered";
}

static const struct verb {
	const char *name;
	const char *(*run)(const char *operand);
} verbs[] = {
	{ "load", load },	  { "deep", open_deeply }, { "namespace", open_in_namespace },
	{ "close", close_scope }, { "reload", reload },	   { "allocate", allocate },
	{ "grow", grow },	  { "free", release },	   { "touch", touch_block },
	{ "call", call },	  { "setuid", become },	   { "filter", forbid_madvise },
	{ "lock", forbid_locks },
};

int main(void)
{
	char name[16], operand[256];
	pthread_t thread;

	REQUIRE(!pthread_create(&thread, NULL, idle, NULL));
	say("ready");
	while (scanf("%15s %255s", name, operand) == 2) {
		const struct verb *verb = verbs;

		while (strcmp(verb->name, name) != 0)
			REQUIRE(++verb < verbs + ARRAY_SIZE(verbs));
		say(verb->run(operand));
	}
	return 0;
}
