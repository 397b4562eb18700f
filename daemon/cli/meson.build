# SPDX-License-Identifier: GPL-2.0-or-later
cli_sources = files(
  'client.c', 'configure.c', 'doctor.c', 'faults.c', 'import.c', 'listing.c', 'mtectl.c',
  'page.c', 'processes.c', 'render.c', 'resymbolise.c', 'run.c', 'source.c')
