// SPDX-License-Identifier: GPL-2.0-or-later
/* Uses every form of new and delete, and says what it finds. */
#include <new>
#include <string>
#include <vector>

#include "program.h"

namespace
{
struct alignas(256) aligned {
	char bytes[300];
};

struct things {
	std::vector<std::string> words = std::vector<std::string>(20, std::string(40, 'w'));
	aligned *one = new aligned;
	aligned *many = new (std::nothrow) aligned[3];
	char *array = new char[77];
	long *quiet = new (std::nothrow) long(5);

	~things()
	{
		REQUIRE(words[19].size() == 40 && *quiet == 5);
		REQUIRE((uintptr_t)one % 256 == 0 && (uintptr_t)many % 256 == 0);
		delete one;
		delete[] many;
		delete[] array;
		delete quiet;
	}
};

bool throws_when_exhausted()
{
	volatile size_t huge = PTRDIFF_MAX / 2;

	try {
		launder(new char[huge]);
	} catch (const std::bad_alloc &) {
		return !launder(new (std::nothrow) char[huge]);
	}
	return false;
}
} // namespace

extern "C" void *plugin_exchange(void *old)
{
	delete static_cast<things *>(old);
	return new things;
}

extern "C" bool plugin_is_tagged_and_throws(void)
{
	things fresh;

	return tag_of(fresh.words.data()) && tag_of(fresh.one) && tag_of(fresh.many) &&
	       tag_of(fresh.array) && tag_of(fresh.quiet) && throws_when_exhausted();
}
