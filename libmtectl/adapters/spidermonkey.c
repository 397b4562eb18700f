// SPDX-License-Identifier: MIT
/* SpiderMonkey, which is refused. Linked in statically it leaves only its error messages' names. */
#include <string.h>

#include "adapters/table.h"

static bool has_text(const void *piece, size_t size, const void *text)
{
	return memmem(piece, size, text, strlen(text));
}

static bool has_messages(const struct elf_view *view)
{
	return elf_view_search(view, false, has_text, "JSMSG_NOT_DEFINED");
}

const struct adapter spidermonkey_adapter = {
	.name = "SpiderMonkey",
	.symbols = NAMES("_Z11JS_ShutDownv"),
	.is_hidden_in = has_messages,
	.reason = "it contains SpiderMonkey, which keeps pointers in 47 bits",
};
