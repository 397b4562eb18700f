/* SPDX-License-Identifier: MIT */
/* An ELF file's symbols and code, read without allocating. The file may be malformed. */
#ifndef INSPECT_ELF_VIEW_H
#define INSPECT_ELF_VIEW_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

struct elf_view {
	const char *bytes;
	size_t size;
	const Elf64_Shdr *sections;
	size_t section_count;
};

struct elf_symbols {
	const Elf64_Sym *first, *end;
	const char *names;
	size_t names_size;
	/* The GNU hash table of dynamic symbols, if there is one. */
	const uint32_t *hash;
	size_t hash_words;
};

bool elf_view_open(int fd, struct elf_view *view);
void elf_view_close(struct elf_view *view);

/* NULL unless all of the range is in the file, and aligned. */
const void *elf_view_at(const struct elf_view *view, uint64_t offset, uint64_t size,
			size_t alignment);
/* @type is SHT_DYNSYM or SHT_SYMTAB. Empty if the file has none. */
struct elf_symbols elf_view_symbols(const struct elf_view *view, uint32_t type);
/* The definition of @name, or NULL. */
const Elf64_Sym *elf_symbols_find(const struct elf_symbols *table, const char *name);
/* The @index'th program header of @type, or NULL. */
const Elf64_Phdr *elf_view_segment(const struct elf_view *view, uint32_t type, size_t index);
/* Whether the file asks to be loaded with PROT_BTI. */
bool elf_view_has_bti(const struct elf_view *view);
/* A function's st_size bytes, or NULL. */
const uint32_t *elf_view_code(const struct elf_view *view, const Elf64_Sym *function);
/* @size bytes of code at one of the file's own addresses, or NULL. */
const uint32_t *elf_view_code_at(const struct elf_view *view, uint64_t address, size_t size);
/* The same for data that is writable or relocated. Some linkers leave 0 where a pointer will be. */
const uint64_t *elf_view_data_at(const struct elf_view *view, uint64_t address, size_t size);

/* Where a branch to @address ends up: past a PLT stub, or 0 if that is in another object. */
uint64_t elf_view_destination(const struct elf_view *view, const struct elf_symbols *exports,
			      uint64_t address);

/* Pieces overlap by this much, so whatever is shorter is whole in one of them. */
#define ELF_VIEW_OVERLAP 256

typedef bool (*elf_search_fn)(const void *piece, size_t size, const void *data);

/* Whether @search is true of any piece of the read-only sections that hold code, or that do not. */
bool elf_view_search(const struct elf_view *view, bool code, elf_search_fn search,
		     const void *data);

static inline const char *elf_symbol_name(const struct elf_symbols *table, const Elf64_Sym *symbol)
{
	return symbol->st_name < table->names_size ? table->names + symbol->st_name : "";
}

static inline bool elf_symbol_is_function(const Elf64_Sym *symbol)
{
	return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
}

#endif
