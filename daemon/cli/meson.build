# SPDX-License-Identifier: GPL-2.0-or-later
cli_sources = files(
  'client.c', 'configure.c', 'doctor.c', 'fault_reader.c', 'faults.c', 'html_report.c', 'import.c',
  'listing.c', 'mtectl.c', 'processes.c', 'render.c', 'resymbolise.c', 'run.c')
