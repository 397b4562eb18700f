// SPDX-License-Identifier: MIT
/*
 * Boost.Lockfree, which is refused. It is all inline and often leaves no symbol, so it is also
 * recognised by how it pops a node. GCC and Clang make this of it, with other instructions between:
 *
 *	and	node, head, #0xffffffffffff
 *	ldr	next, [node]
 *	bfi	next, counter, #48, #16		or: bfxil counter, next, #0, #48
 *	compare and swap			or a call to do that
 */
#include "adapters/table.h"

#define WITHOUT_REGISTERS 0xfffffc00U
#define AND_48_BITS 0x9240bc00U
#define ANDS_48_BITS 0xf240bc00U
#define LDR 0xf9400000U
#define LDAR 0xc8dffc00U
#define INSERT_TOP 0xb3503c00U
#define INSERT_BOTTOM 0xb340bc00U

/* In instructions: how far apart the steps may be. */
#define REACH 10L
#define BLOCK 16L

typedef uint32_t four_words __attribute__((__vector_size__(16), __aligned__(4), __may_alias__));

static uint32_t operation(uint32_t instruction)
{
	return instruction & WITHOUT_REGISTERS;
}

static uint32_t destination(uint32_t instruction)
{
	return instruction & 31;
}

static uint32_t source(uint32_t instruction)
{
	return instruction >> 5 & 31;
}

/* The nearest earlier instruction that is one of two and sets @reg, or NULL. */
static const uint32_t *setter(const uint32_t *at, uint32_t reg, uint32_t one, uint32_t other)
{
	for (long back = 1; back <= REACH; back++)
		if (destination(at[-back]) == reg &&
		    (operation(at[-back]) == one || operation(at[-back]) == other))
			return at - back;
	return NULL;
}

static bool swaps_soon(const uint32_t *at)
{
	for (long ahead = 1; ahead <= REACH; ahead++)
		if ((at[ahead] & 0xfc000000) == 0x94000000 || /* bl */
		    (at[ahead] & 0xffa07c00) == 0xc8a07c00 || /* cas */
		    (at[ahead] & 0xffff7c00) == 0xc85f7c00)   /* ldxr */
			return true;
	return false;
}

static bool pops(const uint32_t *at)
{
	const uint32_t *load = NULL;

	if (operation(*at) == INSERT_TOP)
		load = setter(at, destination(*at), LDR, LDAR);
	else if (operation(*at) == INSERT_BOTTOM)
		load = setter(at, source(*at), LDR, LDAR);
	return load && setter(load, source(*load), AND_48_BITS, ANDS_48_BITS) && swaps_soon(at);
}

static four_words inserts(const uint32_t *words)
{
	four_words operations = *(const four_words *)words & WITHOUT_REGISTERS;

	return (four_words)((operations == INSERT_TOP) | (operations == INSERT_BOTTOM));
}

static bool block_inserts(const uint32_t *block)
{
	return (__uint128_t)(inserts(block) | inserts(block + 4) | inserts(block + 8) |
			     inserts(block + 12));
}

static bool piece_pops(const void *piece, size_t size, const void *unused)
{
	const uint32_t *code = piece;

	_Static_assert((3 * REACH + BLOCK) * sizeof(*code) <= ELF_VIEW_OVERLAP,
		       "nothing is missed");
	for (size_t start = 2 * REACH; start + BLOCK + REACH <= size / sizeof(*code);
	     start += BLOCK)
		if (block_inserts(&code[start]))
			for (size_t i = start; i < start + BLOCK; i++)
				if (pops(&code[i]))
					return true;
	return false;
}

static bool is_in_code(const struct elf_view *view)
{
	return elf_view_search(view, true, piece_pops, NULL);
}

const struct adapter boost_lockfree_adapter = {
	.name = "Boost.Lockfree",
	.symbols = NAMES("_ZN5boost8lockfree6detail10tagged_ptr"),
	.is_hidden_in = is_in_code,
	.reason = "it contains Boost.Lockfree, which keeps counters in the top bits of pointers",
};
