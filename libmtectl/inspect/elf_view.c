// SPDX-License-Identifier: MIT
/* Every offset and size that comes from the file passes through elf_view_at(). */
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "inspect/elf_view.h"
#include "inspect/veneer.h"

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

static void add_hash_table(const struct elf_view *view, size_t symbols, struct elf_symbols *table)
{
	for (size_t i = 0; i < view->section_count; i++) {
		const Elf64_Shdr *section = &view->sections[i];

		if (section->sh_type == SHT_GNU_HASH && section->sh_link == symbols) {
			table->hash = elf_view_at(view, section->sh_offset, section->sh_size, 4);
			table->hash_words = table->hash ? section->sh_size / 4 : 0;
		}
	}
}

struct elf_symbols elf_view_symbols(const struct elf_view *view, uint32_t type)
{
	for (size_t i = 0; i < view->section_count; i++) {
		const Elf64_Shdr *section = &view->sections[i], *strings;
		struct elf_symbols table = {};

		if (section->sh_type != type || section->sh_link >= view->section_count)
			continue;
		strings = &view->sections[section->sh_link];
		table.first = elf_view_at(view, section->sh_offset, section->sh_size,
					  _Alignof(Elf64_Sym));
		table.names = elf_view_at(view, strings->sh_offset, strings->sh_size, 1);
		table.names_size = strings->sh_size;
		if (!table.first || !table.names || !table.names_size ||
		    table.names[table.names_size - 1])
			continue;
		table.end = table.first + section->sh_size / sizeof(*table.first);
		add_hash_table(view, i, &table);
		return table;
	}
	return (struct elf_symbols){};
}

/*
 * Narrows the table to the chain that @name would be in. The hash table has the number of buckets,
 * the first hashed symbol, the size of a Bloom filter in pairs of words, a shift, the filter, the
 * buckets, and a word for each hashed symbol whose lowest bit ends a chain.
 */
static struct elf_symbols hash_chain(struct elf_symbols table, const char *name)
{
	size_t count = table.end - table.first, buckets, chains, first, end;
	uint32_t hash = 5381;

	if (table.hash_words < 4 || !table.hash[0])
		return table;
	buckets = 4 + 2 * (size_t)table.hash[2];
	chains = buckets + table.hash[0];
	if (table.hash[1] > count || chains + count - table.hash[1] > table.hash_words)
		return table;

	while (*name)
		hash = hash * 33 + (unsigned char)*name++;
	first = table.hash[buckets + hash % table.hash[0]];
	if (!first || first < table.hash[1] || first >= count)
		return (struct elf_symbols){};
	for (end = first + 1; end < count && !(table.hash[chains + end - 1 - table.hash[1]] & 1);)
		end++;
	table.end = table.first + end;
	table.first += first;
	return table;
}

const Elf64_Sym *elf_symbols_find(const struct elf_symbols *table, const char *name)
{
	struct elf_symbols chain = hash_chain(*table, name);

	for (const Elf64_Sym *symbol = chain.first; symbol < chain.end; symbol++)
		if (symbol->st_shndx != SHN_UNDEF && !strcmp(elf_symbol_name(table, symbol), name))
			return symbol;
	return NULL;
}

const Elf64_Phdr *elf_view_segment(const struct elf_view *view, uint32_t type, size_t index)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)view->bytes;
	const Elf64_Phdr *segments = elf_view_at(
		view, header->e_phoff, header->e_phnum * sizeof(*segments), _Alignof(Elf64_Phdr));

	for (size_t i = 0; segments && i < header->e_phnum; i++)
		if (segments[i].p_type == type && !index--)
			return &segments[i];
	return NULL;
}

/* After the note's four words come the properties: a type, a size, and data padded to 8 bytes. */
bool elf_view_has_bti(const struct elf_view *view)
{
	const Elf64_Phdr *note = elf_view_segment(view, PT_GNU_PROPERTY, 0);
	const uint32_t *words = note ? elf_view_at(view, note->p_offset, note->p_filesz, 4) : NULL;

	for (size_t at = 4; words && at + 3 <= note->p_filesz / 4;
	     at += 2 + (words[at + 1] + 7UL) / 8 * 2)
		if (words[at] == GNU_PROPERTY_AARCH64_FEATURE_1_AND)
			return words[at + 2] & GNU_PROPERTY_AARCH64_FEATURE_1_BTI;
	return false;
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

static const void *section_bytes(const struct elf_view *view, uint64_t flag, uint64_t address,
				 size_t size, size_t alignment)
{
	for (size_t i = 0; i < view->section_count; i++) {
		const Elf64_Shdr *section = &view->sections[i];

		if (section->sh_flags & flag && section->sh_type != SHT_NOBITS &&
		    address - section->sh_addr < section->sh_size)
			return elf_view_at(view, address - section->sh_addr + section->sh_offset,
					   size, alignment);
	}
	return NULL;
}

const uint32_t *elf_view_code_at(const struct elf_view *view, uint64_t address, size_t size)
{
	return section_bytes(view, SHF_EXECINSTR, address, size, sizeof(uint32_t));
}

const uint64_t *elf_view_data_at(const struct elf_view *view, uint64_t address, size_t size)
{
	return section_bytes(view, SHF_WRITE, address, size, sizeof(uint64_t));
}

/* The GOT entry that a stub jumps through, or 0: "adrp x16; ldr x17, [x16, offset]". */
static uint64_t stub_slot(const struct elf_view *view, uint64_t address)
{
	const uint32_t bti_c = 0xd503245f,
		       *code = elf_view_code_at(view, address, 3 * sizeof(*code));

	if (code && *code == bti_c)
		code++, address += sizeof(*code);
	if (!code || (code[0] & 0x9f00001f) != 0x90000010 || (code[1] & 0xffc003ff) != 0xf9400211)
		return 0;
	return instruction_page(code[0], address) + (code[1] >> 10 & 0xfff) * sizeof(uint64_t);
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
