/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a process is protected: the mode and the options that go with it. */
#ifndef API_SETTING_H
#define API_SETTING_H

#include <stdbool.h>

#include "abi/header.h"

#include "uapi/mtectl.h"

/* What an operator asks for. */
struct setting {
	enum mtectl_check mode;
	bool audit;
	bool stacks;
	/* Even if the program has a component that tags are known to break. */
	bool force;
	/* Leave the server's own allocators as they are. */
	bool heap_only;
};

#define SETTING_DEFAULT ((struct setting){ .mode = MTECTL_CHECK_SYNC, .stacks = true })

#define HEAP_PATH LIBDIR "/libmtectl-heap.so"

struct setting_words {
	char text[48];
};

const char *mode_name(enum mtectl_check mode);
int mode_parse(const char *name, enum mtectl_check *mode);
bool setting_equal(struct setting a, struct setting b);
/* Whether the preloaded heap needs /dev/mtectl for it. */
bool setting_needs_device(struct setting setting);
/* As the preloaded heap takes it, such as "sync,audit". */
struct setting_words setting_words(struct setting setting);

#endif
