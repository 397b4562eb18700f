# SPDX-License-Identifier: MIT
heap_sources = files(
  'advice.c', 'arena.c', 'block.c', 'cache.c', 'control.c', 'error.c', 'extent.c', 'fork.c',
  'guard.c', 'large.c', 'lookup.c', 'quarantine.c', 'region.c', 'remap.c', 'slot_map.c', 'span.c',
  'sparse.c', 'stack.c', 'start.c')
