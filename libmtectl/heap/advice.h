/* SPDX-License-Identifier: MIT */
/* Keeps a block's madvise() and mlock() state from outliving it. */
#ifndef HEAP_ADVICE_H
#define HEAP_ADVICE_H

#include "heap/lookup.h"

/* Whether @advice sets a flag on a mapping, and does not just act once. */
bool advice_is_lasting(int advice);
/* The program has advised or locked a range, which may reach beyond the heap. */
void advice_note(const void *start, size_t size, int advice);
void advice_note_lock(const void *start, size_t size);
/* For a small block that is about to be freed, if its span has any advice. */
void advice_undo(const struct block *block);

#endif
