// SPDX-License-Identifier: GPL-2.0-or-later
/* Wherever function and veneer are, each way out of the moved code is one that it had before. */
#include <errno.h>

#include "fuzz.h"
#include "inspect/veneer.h"

#define NOWHERE 1

/* The signed field of @bits at @shift, counted in instructions from @pc. */
static uint64_t reach(uint32_t word, int shift, int bits, uint64_t pc)
{
	return pc + (uint64_t)((int32_t)(word << (32 - shift - bits)) >> (32 - bits)) * 4;
}

static uint64_t destination(uint32_t word, uint64_t pc)
{
	if (word >> 26 == 0x05)
		return reach(word, 0, 26, pc);
	if (word >> 24 == 0x54 || (word >> 25 & 0x3f) == 0x1a)
		return reach(word, 5, 19, pc);
	return (word >> 25 & 0x3f) == 0x1b ? reach(word, 5, 14, pc) : NOWHERE;
}

static void check_exits(const struct veneer *veneer, uint64_t address)
{
	uint64_t pc = veneer->patch.address, taken = destination(veneer->patch.expected, pc);
	bool keeps_branch = taken == NOWHERE;

	REQUIRE(destination(veneer->patch.replacement, pc) - address < sizeof(veneer->code));
	for (uint64_t at = veneer->original; at - address < sizeof(veneer->code); at += 4) {
		uint32_t word = veneer->code[(at - address) / 4];
		uint64_t to = destination(word, at);

		/* Nothing else may depend on where it is: no adr, literal or call. */
		REQUIRE((word >> 24 & 0x1f) != 0x10 && (word >> 24 & 0x3b) != 0x18 &&
			word >> 26 != 0x25);
		REQUIRE(to == NOWHERE || to == pc + 4 || to == taken || to == at + 8);
		keeps_branch |= to == taken;
	}
	REQUIRE(keeps_branch);
}

unsigned int fuzz_veneer(void)
{
	const uint32_t firsts[] = { 0xd503233f, 0xd503237f, 0xd503245f, 0xd4200000, any_word() };
	struct function_entry function = { .size = below(40), .code[0] = PICK(firsts) };
	struct heap_hook hook = { .entry = any_word(), .arguments = below(9) };
	struct veneer veneer;
	uint64_t address;
	int err;

	function.code[1] = any_word();
	function.address = any_word() >> below(20);
	function.address &= below(16) ? ~3ULL : ~0ULL;
	address = (function.address + below(3 << 27) - (3 << 26)) & ~7ULL;
	err = veneer_build(&function, address, address - 8, &hook, &veneer);
	if (!err)
		check_exits(&veneer, address);
	REQUIRE(!err || err == -ERANGE || err == -EBUSY || err == -ENOEXEC);
	return !err ? 0 : err == -ERANGE ? 1 : err == -EBUSY ? 2 : 3;
}
