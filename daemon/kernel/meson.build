# SPDX-License-Identifier: GPL-2.0-or-later
kernel_sources = files(
  'capture.c', 'cpu.c', 'module.c', 'process_events.c',
  'record_names.c', 'sandbox.c', 'seccomp.c',
  'syscall_name.c')
