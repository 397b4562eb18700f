// SPDX-License-Identifier: GPL-2.0-or-later
/* A use-after-free in an inlined C++ method. With an argument it waits for a line first. */
#include "program.h"

namespace bank
{
struct account {
	volatile long cents[4];

	__attribute__((__always_inline__)) long balance() const
	{
		return cents[1];
	}
};

FRAME long audit(const account *closed, int extra)
{
	return closed->balance() + extra;
}
} // namespace bank

int main(int argc, char **)
{
	auto *account = new bank::account();

	if (argc > 1) {
		say("ready");
		await_line();
	}
	auto *stale = (bank::account *)launder(account);

	delete account;
	return (int)bank::audit(stale, argc) + 1;
}
