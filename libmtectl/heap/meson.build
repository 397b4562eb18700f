# SPDX-License-Identifier: MIT
heap_sources = files(
  'arena.c', 'block.c', 'cache.c', 'control.c', 'error.c', 'extent.c', 'fork.c', 'guard.c', 'large.c',
  'lookup.c', 'quarantine.c', 'start.c', 'region.c', 'remap.c', 'slot_map.c', 'span.c', 'stack.c', 'trap.c')
