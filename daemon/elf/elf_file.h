/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An ELF file as libelf reads it, for reports and for the command. Adapters use inspect/elf_view.h. */
#ifndef ELF_ELF_FILE_H
#define ELF_ELF_FILE_H

#include <gelf.h>
#include <stdbool.h>

#include "base/cleanup.h"

DEFINE_CLEANUP(Elf *, elf_end)

/* @fd stays the caller's, and must outlive the result. */
Elf *elf_file_open(int fd);
/* Fills @symbols with the definitions of @names that it exports. The others get st_value 0. */
void elf_file_find_exports(Elf *elf, const char *const *names, size_t count, GElf_Sym *symbols);
/* The function at @address, by the file's own symbol tables, or NULL. */
const char *elf_file_function_at(Elf *elf, GElf_Addr address);
/* Gives the @index'th program header of @type. */
bool elf_file_segment(Elf *elf, uint32_t type, size_t index, GElf_Phdr *segment);

#endif
