// SPDX-License-Identifier: GPL-2.0-or-later
/* Loads libraries and calls their functions, as its input says. It has a second thread. */
#include <dlfcn.h>
#include <pthread.h>

#include "program.h"

static void *idle(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

static void *function(const char *name)
{
	void *found = dlsym(RTLD_DEFAULT, name);

	REQUIRE(found);
	return found;
}

int main(void)
{
	char verb[16], name[256], *block = NULL;
	pthread_t thread;
	size_t size = 40;

	REQUIRE(!pthread_create(&thread, NULL, idle, NULL));
	say("ready");
	while (scanf("%15s %255s", verb, name) == 2) {
		if (!strcmp(verb, "load")) {
			REQUIRE(dlopen(name, RTLD_NOW | RTLD_GLOBAL));
			say("loaded");
		} else if (!strcmp(verb, "free")) {
			((typeof(free) *)function(name))(block);
			say("freed");
		} else if (!strcmp(verb, "call")) {
			((int (*)(int, char **))function(name))(0, NULL);
		} else if (!strcmp(verb, "touch")) {
			touch(block);
		} else {
			if (!strcmp(verb, "allocate"))
				block = memcpy(((typeof(malloc) *)function(name))(size), "kept", 5);
			else
				block = ((typeof(realloc) *)function(name))(block, size *= 2);
			REQUIRE(!strcmp(block, "kept"));
			say(tag_of(block) ? "tagged" : "untagged");
		}
	}
	return 0;
}
