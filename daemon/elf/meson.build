# SPDX-License-Identifier: GPL-2.0-or-later
elf_sources = files(
  'elf_file.c', 'source_lines.c')
