// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * leveldb|rocksdb DIRECTORY: for each count in the input, four threads add that
 * many records in all, read, scan and compact. The two C interfaces are alike.
 */
#include <inttypes.h>
#include <pthread.h>

#include "load.h"

#ifdef ROCKSDB
#include <rocksdb/c.h>
#define DB(name) rocksdb_##name
#else
#include <leveldb/c.h>
#define DB(name) leveldb_##name
#endif

#define THREADS 4
#define KEY_SIZE 16
#define SCAN_LENGTH 50

/* Each has keys of its own, so what it reads does not depend on the others. */
struct worker {
	pthread_t thread;
	uint64_t random, digest;
	size_t records, more;
	char prefix;
};

static DB(t) * database;
static DB(readoptions_t) * reading;
static DB(writeoptions_t) * writing;

static void make_key(const struct worker *worker, size_t record, char *key)
{
	snprintf(key, KEY_SIZE + 1, "%c%015u", worker->prefix, (uint32_t)record * 2654435761U);
}

static void put(struct worker *worker, size_t record)
{
	size_t size = 50 + next_random(&worker->random) % 200;
	char key[KEY_SIZE + 1], value[250], *error = NULL;

	make_key(worker, record, key);
	random_text(&worker->random, value, size);
	DB(put)(database, writing, key, KEY_SIZE, value, size, &error);
	REQUIRE(!error);
}

static void get(struct worker *worker, size_t record)
{
	char key[KEY_SIZE + 1], *value, *error = NULL;
	size_t size;

	make_key(worker, record, key);
	value = DB(get)(database, reading, key, KEY_SIZE, &size, &error);
	REQUIRE(value && !error);
	worker->digest = digest_bytes(worker->digest, value, size);
	DB(free)(value);
}

static void scan(struct worker *worker, size_t record)
{
	DB(iterator_t) *iterator = DB(create_iterator)(database, reading);
	char key[KEY_SIZE + 1];
	size_t size;

	make_key(worker, record, key);
	DB(iter_seek)(iterator, key, KEY_SIZE);
	for (int i = 0; i < SCAN_LENGTH && DB(iter_valid)(iterator); i++) {
		const char *value = DB(iter_value)(iterator, &size);

		worker->digest = digest_bytes(worker->digest, value, size);
		DB(iter_next)(iterator);
		if (DB(iter_valid)(iterator) && *DB(iter_key)(iterator, &size) != worker->prefix)
			break;
	}
	DB(iter_destroy)(iterator);
}

static void *work(void *data)
{
	struct worker *worker = data;

	for (size_t i = 0; i < worker->more; i++)
		put(worker, worker->records++);
	for (size_t i = 0; i < worker->more; i++) {
		size_t record = next_random(&worker->random) % worker->records;

		if (i % 50 == 0)
			scan(worker, record);
		else if (i % 10 == 0)
			put(worker, record);
		else
			get(worker, record);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	DB(options_t) *options = DB(options_create)();
	struct worker workers[THREADS] = {};
	char *error = NULL;
	size_t count;

	REQUIRE(argc == 2);
	DB(options_set_create_if_missing)(options, true);
	database = DB(open)(options, argv[1], &error);
	REQUIRE(!error);
	reading = DB(readoptions_create)();
	DB(readoptions_set_verify_checksums)(reading, true);
	writing = DB(writeoptions_create)();

	while (read_count(&count)) {
		for (int i = 0; i < THREADS; i++) {
			workers[i].prefix = (char)('a' + i);
			workers[i].random += i;
			workers[i].more = count / THREADS;
			REQUIRE(!pthread_create(&workers[i].thread, NULL, work, &workers[i]));
		}
		for (int i = 0; i < THREADS; i++) {
			REQUIRE(!pthread_join(workers[i].thread, NULL));
			printf("%016" PRIx64 "\n", workers[i].digest);
		}
		DB(compact_range)(database, NULL, 0, NULL, 0);
		say("done");
	}
	DB(close)(database);
	return 0;
}
