/* SPDX-License-Identifier: MIT */
#ifndef HEAP_SPAN_H
#define HEAP_SPAN_H

#include "heap/size_class.h"

struct heap_span *span_obtain(unsigned int size_class);
void span_retire(struct heap_span *span);
void span_trim(bool unmap);
void span_locks(lock_fn apply);

#endif
