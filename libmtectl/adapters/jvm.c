// SPDX-License-Identifier: MIT
/* OpenJDK's JVM and its launcher, which are refused: generated code drops pointers' tags. */
#include "adapters/table.h"

const struct adapter jvm_adapter = {
	.name = "JVM",
	.symbols = NAMES("JNI_CreateJavaVM", "JLI_Launch"),
	.reason = "it contains a JVM, which keeps pointers in 48 bits",
};
