# SPDX-License-Identifier: GPL-2.0-or-later
export_sources = files(
  'journal.c', 'metrics.c', 'metrics_server.c')
