/* SPDX-License-Identifier: MIT */
/* Errors that the heap finds itself, such as a double free. */
#ifndef HEAP_ERROR_H
#define HEAP_ERROR_H

#include "heap/control.h"

/* Returns only if the error is to be survived. No lock may be held. */
void heap_error(enum heap_error_kind kind, uintptr_t pointer) __attribute__((__cold__));

#endif
