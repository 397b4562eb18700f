// SPDX-License-Identifier: GPL-2.0-or-later
/* Whatever a library's file holds, examining it reads nothing outside the file. */
#include <stddef.h>
#include <sys/mman.h>

#include "fuzz.h"
#include "inspect/adapter.h"

#define CODE_WORDS 128
#define SECTION(type, flags, member, link)                  \
	{ .sh_type = (type),                                \
	  .sh_flags = (flags),                              \
	  .sh_addr = offsetof(struct library, member),      \
	  .sh_offset = offsetof(struct library, member),    \
	  .sh_size = sizeof(((struct library *)0)->member), \
	  .sh_link = (link) }

static const char *const names[] = {
	"duckdb_je_malloc",	    "duckdb_je_realloc", "duckdb_je_free",
	"duckdb_je_posix_memalign", "duckdb_je_mallctl", "duckdb_je_malloc_usable_size",
	"duckdb_je_mallocx",	    "_ZAllocate",	 "je_get_defrag_hint",
	"pcre2_jit_match_8",	    "luaJIT_setmode",
};

/* Calls, the start of a stub, and the steps by which Boost.Lockfree is known. */
static const uint32_t instructions[] = { 0x94000003, 0x97fffff0, 0x90000010, 0xf9400211, 0xd503245f,
					 0x9240bc21, 0xf9400021, 0xb3503c61, 0xd503201f };

struct library {
	Elf64_Ehdr header;
	Elf64_Shdr sections[6];
	Elf64_Sym symbols[ARRAY_SIZE(names)];
	Elf64_Rela relocations[2];
	uint32_t hash[5 + ARRAY_SIZE(names)];
	char strings[256];
	uint32_t code[CODE_WORDS];
};

static void make_library(struct library *library)
{
	char *next = library->strings + 1;

	*library = (struct library){
		.header = { .e_ident = ELFMAG,
			    .e_machine = EM_AARCH64,
			    .e_shnum = 5 + below(2),
			    .e_shoff = offsetof(struct library, sections) },
		.sections = { {},
			      SECTION(SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, code, 0),
			      SECTION(SHT_DYNSYM, 0, symbols, 3),
			      SECTION(SHT_STRTAB, 0, strings, 0),
			      SECTION(SHT_RELA, 0, relocations, 2),
			      SECTION(SHT_GNU_HASH, 0, hash, 2) },
		/* One bucket, whose chain has every symbol but the first. */
		.hash = { 1, 1, 0, 0, 1 },
		.relocations = { { .r_info = ELF64_R_INFO(below(20), 0) } },
	};
	for (size_t i = 0; i < CODE_WORDS; i++)
		library->code[i] = below(4) ? PICK(instructions) : any_word();
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		library->symbols[i] =
			(Elf64_Sym){ .st_name = next - library->strings,
				     .st_info = STT_FUNC,
				     .st_shndx = i < 8 || !below(3),
				     .st_size = 32,
				     .st_value = offsetof(struct library, code) + 32 * i };
		next = stpcpy(next, names[i]) + 1;
	}
}

static void damage(struct library *library)
{
	const uint64_t values[] = {
		0, 1, below(8), below(sizeof(*library)), -below(64), any_word()
	};
	size_t size = 1 << below(4);

	memcpy((char *)library + below(offsetof(struct library, code) / size) * size, &PICK(values),
	       size);
}

unsigned int fuzz_elf(void)
{
	size_t size = below(8) ? sizeof(struct library) : below(sizeof(struct library));
	int fd = memfd_create("library", 0);
	static struct object_report report;
	struct elf_view mapped, view;
	struct library library;
	unsigned int outcome = 0;

	make_library(&library);
	for (size_t i = below(6); i; i--)
		damage(&library);
	REQUIRE(write(fd, &library, size) == (ssize_t)size);

	if (elf_view_open(fd, &mapped)) {
		/* The sanitizer knows where a block ends, but not where a file does. */
		char *copy = memcpy(malloc(size), mapped.bytes, size);

		view = mapped;
		view.bytes = copy;
		if (view.sections)
			view.sections = (Elf64_Shdr *)(copy + library.header.e_shoff);
		object_inspect(&view, &report);
		outcome = (report.misfits != 0) + 2 * (report.fits != 0);
		free(copy);
		elf_view_close(&mapped);
	}
	close(fd);
	return outcome;
}
