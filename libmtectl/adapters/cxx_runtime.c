// SPDX-License-Identifier: MIT
/* The C++ runtimes of GCC and LLVM. Their operators call malloc() and free(), so need no hooks. */
#include "adapters/table.h"

const struct adapter cxx_runtime_adapter = {
	.name = "C++ runtime",
	.wrapper_files = NAMES("libstdc++.so", "libc++.so"),
};
