// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * containers list|queue|hash|map: for each count in the input, grows one of
 * libstdc++'s containers by that many entries, then replaces and visits them.
 */
#include <list>
#include <map>
#include <queue>
#include <string>
#include <unordered_map>

#include "load.h"

static uint64_t seed, digest;

static std::string value()
{
	return std::string(8 + next_random(&seed) % 80, 'v');
}

static void work_list(size_t count)
{
	static std::list<std::string> list;

	for (size_t i = 0; i < count; i++)
		list.push_back(value());
	for (auto entry = list.begin(); entry != list.end();) {
		digest = digest * 31 + entry->size();
		list.insert(entry, value());
		entry = list.erase(entry);
	}
}

static void work_queue(size_t count)
{
	static std::queue<std::string> queue;

	for (size_t i = 0; i < 3 * count; i++) {
		queue.push(value());
		if (i % 3) {
			digest = digest * 31 + queue.front().size();
			queue.pop();
		}
	}
}

template <typename Map> static void work_map(size_t count)
{
	static size_t keys;
	static Map map;

	for (size_t i = 0; i < count; i++)
		map.emplace(keys++ * 2654435761U, value());
	for (size_t i = 0; i < 4 * count; i++) {
		uint64_t key = next_random(&seed) % keys * 2654435761U;

		digest = digest * 31 + map.at(key).size();
		if (i % 2) {
			map.erase(key);
			map.emplace(key, value());
		}
	}
}

int main(int argc, char **argv)
{
	const std::map<std::string, void (*)(size_t)> kinds = {
		{ "list", work_list },
		{ "queue", work_queue },
		{ "hash", work_map<std::unordered_map<uint64_t, std::string>> },
		{ "map", work_map<std::map<uint64_t, std::string>> },
	};

	REQUIRE(argc == 2 && kinds.count(argv[1]));
	for (size_t count; read_count(&count);) {
		kinds.find(argv[1])->second(count);
		printf("%lu\n", digest);
		say("done");
	}
	return 0;
}
