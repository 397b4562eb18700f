# SPDX-License-Identifier: GPL-2.0-or-later
# Hides the real abi/layout.h, to make a heap of another version in which every field has moved.
earlier_layout = custom_target(input: '../../../libmtectl/abi/layout.h', output: 'layout.h', capture: true,
  command: ['sed', '-e', 's/^#define HEAP_VERSION .*/#define HEAP_VERSION 1/',
            '-e', 's/^struct heap_control {/& char moved[64];/', '@INPUT@'])
