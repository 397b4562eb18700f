// SPDX-License-Identifier: MIT
/* LuaJIT, which is refused: a tagged pointer that passes through a Lua number is rounded. */
#include "adapters/table.h"

const struct adapter luajit_adapter = {
	.name = "LuaJIT",
	.symbols = NAMES("luaJIT_setmode"),
	.reason = "it contains LuaJIT, which keeps pointers in 47 bits",
};
