// SPDX-License-Identifier: MIT
/* Go with cgo, which is refused: C.GoString() searches for the end in whole vectors. */
#include "adapters/table.h"

const struct adapter go_adapter = {
	.name = "Go",
	.symbols = NAMES("_cgo_topofstack"),
	.reason = "it contains Go, which reads past the end of C strings",
};
