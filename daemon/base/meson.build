# SPDX-License-Identifier: GPL-2.0-or-later
base_sources = files(
  'host.c', 'job.c', 'replace_file.c', 'text.c', 'timestamp.c')
