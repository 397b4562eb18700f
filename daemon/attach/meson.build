# SPDX-License-Identifier: GPL-2.0-or-later
attach_sources = files(
  'attach.c', 'find_hooks.c', 'heap_image.c', 'protect.c', 'protection.c', 'remote_heap.c')
