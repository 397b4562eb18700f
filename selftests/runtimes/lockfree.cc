// SPDX-License-Identifier: GPL-2.0-or-later
/* Boost.Lockfree keeps a counter in the top 16 bits of its pointers. */
#include <boost/lockfree/queue.hpp>
#include <boost/lockfree/stack.hpp>
#include <thread>

#include "program.h"

template <typename Container> static long pass_through()
{
	const long count = 5000;
	Container container(16);
	long sum = 0, item;
	std::thread producer([&container] {
		for (long i = 1; i <= count; i++)
			REQUIRE(container.push(i));
	});

	for (long received = 0; received < count;) {
		if (container.pop(item)) {
			sum += item;
			received++;
		} else {
			std::this_thread::yield();
		}
	}
	producer.join();
	return sum;
}

int main()
{
	say("ready");
	await_line();
	printf("%ld\n", pass_through<boost::lockfree::queue<long>>());
	printf("%ld\n", pass_through<boost::lockfree::stack<long>>());
	return 0;
}
