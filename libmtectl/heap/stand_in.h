/* SPDX-License-Identifier: MIT */
#ifndef HEAP_STAND_IN_H
#define HEAP_STAND_IN_H

#include "hooks.h"

void *stand_in_for(enum heap_hook hook);
void *stand_in_operator(enum heap_hook hook);

#endif
