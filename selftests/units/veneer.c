// SPDX-License-Identifier: GPL-2.0-or-later
/* Patches small functions, and lets the CPU say whether they still do the same. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "inspect/veneer.h"
#include "program.h"
#include "units.h"

#define BTI_C 0xd503245f
#define PACIASP 0xd503233f
#define AUTIASP 0xd50323bf
#define RET 0xd65f03c0
#define MOV_X0(value) (0xd2800000 | (value) << 5)
#define SIZE 65536UL

typedef uint64_t (*function)(uint64_t argument);

/* Each hook gets its originals after the function's own argument. */
static uint64_t hook(uint64_t argument, const function *originals)
{
	return originals[0](argument) + 1000;
}

static const struct heap_hook far_hook = { .entry = (uint64_t)hook, .arguments = 1 };

static void load(void *place, const void *code, size_t size)
{
	memcpy(place, code, size);
	__builtin___clear_cache(place, (char *)place + size);
}

static void check_diverted(const uint32_t code[8], bool guarded)
{
	int all = PROT_READ | PROT_WRITE | PROT_EXEC;
	char *text = mmap(NULL, 64 * SIZE, all, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct function_entry entry = { (uint64_t)text, 32, { code[0], code[1] } };
	char *far = text + 63 * SIZE;
	function call = (function)text;
	struct veneer veneer;
	uint64_t before[2];

	load(text, code, 32);
	ck_assert(!guarded || !mprotect(text, SIZE, all | PROT_BTI));
	before[0] = call(0);
	before[1] = call(1);

	ck_assert_int_eq(veneer_build(&entry, (uint64_t)far, (uint64_t)far - 8, &far_hook, &veneer),
			 0);
	ck_assert_uint_eq(*(uint32_t *)veneer.patch.address, veneer.patch.expected);
	((uint64_t *)far)[-1] = veneer.original;
	load(far, veneer.code, sizeof(veneer.code));
	load((void *)veneer.patch.address, &veneer.patch.replacement, sizeof(uint32_t));
	ck_assert_uint_eq(call(0), before[0] + 1000);
	ck_assert_uint_eq(call(1), before[1] + 1000);
}

UNIT(moved_instructions_keep_their_effect)
{
	/* Each branch skips two instructions. */
	static const uint32_t moved[] = {
		0x91001c00, /* add x0, x0, 7 */
		0x10000080, /* adr x0 */
		0xf0ffffe0, /* adrp x0, backwards */
		0xb0000020, /* adrp x0, forwards */
		0x14000003, /* b */
		0xb4000060, /* cbz x0 */
		0x35000060, /* cbnz w0 */
		0x36000060, /* tbz x0, 0 */
		0x37000060, /* tbnz x0, 0 */
		0x5400006e, /* b.al */
	};

	for (size_t i = 0; i < ARRAY_SIZE(moved); i++) {
		check_diverted((uint32_t[8]){ moved[i], BTI_C, RET, MOV_X0(9), RET }, false);
		check_diverted((uint32_t[8]){ BTI_C, moved[i], BTI_C, RET, MOV_X0(9), RET }, true);
		check_diverted(
			(uint32_t[8]){ PACIASP, moved[i], AUTIASP, RET, MOV_X0(9), AUTIASP, RET },
			true);
	}
	check_diverted((uint32_t[8]){ RET }, false);
	check_diverted((uint32_t[8]){ BTI_C, RET }, true);
}

static int build(uint32_t second, uint64_t size, uint64_t distance)
{
	struct function_entry entry = { 0x7f0000000000, size, { BTI_C, second } };
	struct veneer veneer;

	return veneer_build(&entry, entry.address + distance, entry.address + distance - 8,
			    &far_hook, &veneer);
}

UNIT(what_cannot_be_moved_is_refused)
{
	ck_assert_int_eq(build(0xd4200000, 64, 4096), -EBUSY);	 /* brk */
	ck_assert_int_eq(build(0x58000040, 64, 4096), -ENOEXEC); /* ldr literal */
	ck_assert_int_eq(build(0x94000010, 64, 4096), -ENOEXEC); /* bl */
	ck_assert_int_eq(build(0xd63f0020, 64, 4096), -ENOEXEC); /* blr */
	ck_assert_int_eq(build(MOV_X0(1), 4, 4096), -ENOEXEC);
	ck_assert_int_eq(build(MOV_X0(1), 64, 1 << 27), -ERANGE);
	ck_assert_int_eq(build(PACIASP, 64, 4096), 0);
}

UNIT(any_instruction_fits_or_is_refused)
{
	uint64_t seed = 1;
	int accepted = 0;

	for (int i = 0; i < 100000; i++) {
		struct function_entry entry = { 0xffffffffff000,
						64,
						{ PACIASP, next_random(&seed) * 2 + i % 2 } };
		struct veneer veneer;

		if (veneer_build(&entry, entry.address + 4096, entry.address + 4088, &far_hook,
				 &veneer))
			continue;
		accepted++;
		REQUIRE(veneer.patch.address == entry.address + 4 &&
			veneer.patch.expected == entry.code[1]);
	}
	ck_assert_int_gt(accepted, 80000);
}
