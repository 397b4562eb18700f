/* SPDX-License-Identifier: MIT */
#ifndef PRELOAD_FALLBACKS_H
#define PRELOAD_FALLBACKS_H

#include "abi/hooks.h"

void *fallback_for(enum heap_hook hook);
void *fallback_operator(enum heap_hook hook);

#endif
