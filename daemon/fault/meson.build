# SPDX-License-Identifier: GPL-2.0-or-later
fault_sources = files(
  'diagnose.c', 'diagnose_heap.c', 'diagnose_pool.c', 'examine.c', 'objects.c',
  'pipeline.c', 'recorder.c',
  'repeats.c', 'report.c', 'spool.c', 'stacks.c', 'symbols.c')
