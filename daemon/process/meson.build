# SPDX-License-Identifier: GPL-2.0-or-later
process_sources = files(
  'confine.c', 'coverage.c', 'identity.c', 'maps.c', 'process.c', 'process_lock.c', 'systemd.c', 'target.c',
  'timed_call.c', 'worker.c')
