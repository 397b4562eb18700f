// SPDX-License-Identifier: MIT
/*
 * CPython. Before 3.10 it is refused: to tell its own objects from malloc()'s, pymalloc reads the
 * start of the page that an object is on, with that object's tag.
 */
#include "adapters/table.h"

static enum adapter_verdict inspect(struct inspector *inspector)
{
	const struct elf_symbols *exports = &inspector->exports;

	/* Py_NewRef() came with 3.10. */
	if (!elf_symbols_find(exports, "Py_Initialize") || elf_symbols_find(exports, "Py_NewRef"))
		return ADAPTER_ABSENT;
	return ADAPTER_MISFIT;
}

const struct adapter cpython_adapter = {
	.name = "CPython",
	.symbols = NAMES("Py_Initialize"),
	.inspect = inspect,
	.reason = "it contains Python 3.9 or older, which reads outside the blocks that it frees",
};
