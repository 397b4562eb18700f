// SPDX-License-Identifier: GPL-2.0-or-later

// Passes strings of every short length to C and back.
package main

// #include <stdlib.h>
import "C"

import (
	"fmt"
	"strings"
	"unsafe"
)

func main() {
	fmt.Println("ready")
	fmt.Scanln()
	total := 0
	for i := 0; i < 20000; i++ {
		text := C.CString(strings.Repeat("x", i%200))
		total += len(C.GoString(text))
		C.free(unsafe.Pointer(text))
	}
	fmt.Println(total)
}
