// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "inspect/elf_view.h"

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

static const void *at_address(const struct elf_view *view, uint64_t address, size_t size)
{
	for (size_t i = 0; i < view->section_count; i++) {
		const Elf64_Shdr *section = &view->sections[i];

		if (section->sh_flags & SHF_EXECINSTR &&
		    address - section->sh_addr < section->sh_size)
			return elf_view_at(view, address - section->sh_addr + section->sh_offset,
					   size, sizeof(uint32_t));
	}
	return NULL;
}

/* The GOT entry that a stub jumps through, or 0: "adrp x16; ldr x17, [x16, offset]". */
static uint64_t stub_slot(const struct elf_view *view, uint64_t address)
{
	const uint32_t bti_c = 0xd503245f, *code = at_address(view, address, 3 * sizeof(*code));
	int64_t pages;

	if (code && *code == bti_c)
		code++, address += sizeof(*code);
	if (!code || (code[0] & 0x9f00001f) != 0x90000010 || (code[1] & 0xffc003ff) != 0xf9400211)
		return 0;
	pages = (int64_t)((int32_t)(code[0] << 8) >> 13) * 4 + (code[0] >> 29 & 3);
	return (address & ~0xfffUL) + pages * 4096 + (code[1] >> 10 & 0xfff) * sizeof(uint64_t);
}

uint64_t elf_view_destination(const struct elf_view *view, const struct elf_symbols *exports,
			      uint64_t address)
{
	uint64_t slot = stub_slot(view, address);

	/* The stubs' relocations are in the order of their slots. */
	for (size_t i = 0; slot && i < view->section_count; i++) {
		const Elf64_Shdr *section = &view->sections[i];
		const Elf64_Rela *first, *found;
		size_t index;

		first = section->sh_type == SHT_RELA && section->sh_size >= sizeof(*first) ?
				elf_view_at(view, section->sh_offset, section->sh_size,
					    _Alignof(Elf64_Rela)) :
				NULL;
		index = first ? (slot - first->r_offset) / sizeof(uint64_t) : SIZE_MAX;
		if (index >= section->sh_size / sizeof(*first))
			continue;
		found = &first[index];
		if (found->r_offset == slot &&
		    ELF64_R_SYM(found->r_info) < (size_t)(exports->end - exports->first))
			return exports->first[ELF64_R_SYM(found->r_info)].st_value;
	}
	return slot ? 0 : address;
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
