// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "elf_view.h"

/* A multiple of every page size. */
#define PIECE (1UL << 20)

const void *elf_view_at(const struct elf_view *view, uint64_t offset, uint64_t size,
			size_t alignment)
{
	if (offset > view->size || size > view->size - offset || offset % alignment)
		return NULL;
	return view->bytes + offset;
}

bool elf_view_open(int fd, struct elf_view *view)
{
	const Elf64_Ehdr *header;
	struct stat status;

	if (fstat(fd, &status) || status.st_size < (off_t)sizeof(*header))
		return false;
	header = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (header == MAP_FAILED)
		return false;

	*view = (struct elf_view){ .bytes = (const char *)header, .size = status.st_size };
	if (!memcmp(header->e_ident, ELFMAG, SELFMAG) && header->e_machine == EM_AARCH64)
		view->sections =
			elf_view_at(view, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr),
				    _Alignof(Elf64_Shdr));
	view->section_count = view->sections ? header->e_shnum : 0;
	return true;
}

void elf_view_close(struct elf_view *view)
{
	munmap((void *)view->bytes, view->size);
}

struct elf_symbols elf_view_symbols(const struct elf_view *view, uint32_t type)
{
	for (size_t i = 0; i < view->section_count; i++) {
		const Elf64_Shdr *section = &view->sections[i], *strings;
		const Elf64_Sym *first;
		const char *names;

		if (section->sh_type != type || section->sh_link >= view->section_count)
			continue;
		strings = &view->sections[section->sh_link];
		first = elf_view_at(view, section->sh_offset, section->sh_size,
				    _Alignof(Elf64_Sym));
		names = elf_view_at(view, strings->sh_offset, strings->sh_size, 1);
		if (first && names && strings->sh_size && !names[strings->sh_size - 1])
			return (struct elf_symbols){ first,
						     first + section->sh_size / sizeof(*first),
						     names, strings->sh_size };
	}
	return (struct elf_symbols){};
}

const uint32_t *elf_view_code(const struct elf_view *view, const Elf64_Sym *function)
{
	const Elf64_Shdr *section;

	if (function->st_shndx >= view->section_count)
		return NULL;
	section = &view->sections[function->st_shndx];
	return elf_view_at(view, function->st_value - section->sh_addr + section->sh_offset,
			   function->st_size, sizeof(uint32_t));
}

/* Most of a program is never run or read, and so should not add to its size. */
static bool search_range(const struct elf_view *view, size_t offset, size_t size,
			 elf_search_fn search, const void *data)
{
	for (; size > PIECE + ELF_VIEW_OVERLAP; offset += PIECE, size -= PIECE) {
		if (search(view->bytes + offset, PIECE + ELF_VIEW_OVERLAP, data))
			return true;
		madvise((char *)view->bytes + offset - offset % PIECE, PIECE, MADV_DONTNEED);
	}
	return search(view->bytes + offset, size, data);
}

bool elf_view_search(const struct elf_view *view, bool code, elf_search_fn search, const void *data)
{
	const uint64_t kind = SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR;

	for (size_t i = 0; i < view->section_count; i++) {
		const Elf64_Shdr *section = &view->sections[i];

		if (elf_view_at(view, section->sh_offset, section->sh_size, code ? 4 : 1) &&
		    section->sh_type == SHT_PROGBITS &&
		    (section->sh_flags & kind) == (SHF_ALLOC | (code ? SHF_EXECINSTR : 0)) &&
		    search_range(view, section->sh_offset, section->sh_size, search, data))
			return true;
	}
	return false;
}
