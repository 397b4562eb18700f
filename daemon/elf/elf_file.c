// SPDX-License-Identifier: GPL-2.0-or-later
/* Opens an ELF file with libelf, and finds its segments and symbols. */
#include <string.h>

#include "elf/elf_file.h"

Elf *elf_file_open(int fd)
{
	elf_version(EV_CURRENT);
	return elf_begin(fd, ELF_C_READ_MMAP, NULL);
}

static void find_in_table(Elf *elf, Elf_Data *table, size_t strings, const char *const *names,
			  size_t count, GElf_Sym *symbols)
{
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
		const char *name = elf_strptr(elf, strings, symbol.st_name);

		for (size_t j = 0; name && symbol.st_shndx != SHN_UNDEF && j < count; j++)
			if (name[0] == names[j][0] && !strcmp(name, names[j]))
				symbols[j] = symbol;
	}
}

void elf_file_find_exports(Elf *elf, const char *const *names, size_t count, GElf_Sym *symbols)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	memset(symbols, 0, count * sizeof(*symbols));
	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM)
			find_in_table(elf, elf_getdata(section, NULL), header.sh_link, names, count,
				      symbols);
}

const char *elf_file_function_at(Elf *elf, GElf_Addr address)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Sym symbol;

	while ((section = elf_nextscn(elf, section))) {
		Elf_Data *table = NULL;

		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_DYNSYM || header.sh_type == SHT_SYMTAB))
			table = elf_getdata(section, NULL);
		for (int i = 0; gelf_getsym(table, i, &symbol); i++)
			if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
			    address - symbol.st_value < symbol.st_size)
				return elf_strptr(elf, header.sh_link, symbol.st_name);
	}
	return NULL;
}

bool elf_file_segment(Elf *elf, uint32_t type, size_t index, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(elf, i, segment); i++)
		if (segment->p_type == type && !index--)
			return true;
	return false;
}
