// SPDX-License-Identifier: GPL-2.0-or-later
/* Replaces the two basic operators. The runtime's other forms must still come to them. */
#include <new>

#include "program.h"

static int live;

FRAME void *operator new(size_t size)
{
	live++;
	return launder(malloc(size + 16)) + 16;
}

FRAME void operator delete(void *pointer) noexcept
{
	live--;
	free(launder(pointer) - 16);
}

int main()
{
	char *array = launder(new char[40]), *quiet = launder(new (std::nothrow) char);

	REQUIRE(live == 2 && tag_of(array));
	delete[] array;
	delete quiet;
	REQUIRE(!live);
	return 0;
}
