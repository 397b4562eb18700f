// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * ycsb redis|memcached PORT RECORDS COUNT ROUND: adds RECORDS records of 1 KB, runs
 * COUNT operations of each of YCSB's mixes, and prints a digest of each mix's replies.
 *
 * Four connections have one request each under way. They use different keys, so
 * the replies do not depend on the order in which they are served.
 */
#include <arpa/inet.h>
#include <inttypes.h>
#include <netinet/tcp.h>

#include "load.h"

#define CONNECTIONS 4
#define FIELDS 10
#define FIELD_SIZE 100

enum operation {
	INSERT,
	INDEX,
	READ,
	UPDATE,
	SCAN,
};

static const struct mix {
	const char *name;
	enum operation usual, other;
	unsigned int other_percent;
} mixes[] = {
	{ "load", INSERT, INSERT, 0 }, { "index", INDEX, INDEX, 0 }, { "A", READ, UPDATE, 50 },
	{ "B", READ, UPDATE, 5 },      { "C", READ, READ, 0 },	     { "E", SCAN, UPDATE, 5 },
};

static uint64_t seed;

static void put_word(FILE *out, const char *word)
{
	fprintf(out, "$%zu\r\n%s\r\n", strlen(word), word);
}

static void put_number(FILE *out, const char *prefix, size_t number)
{
	char word[32];

	snprintf(word, sizeof(word), "%s%zu", prefix, number);
	put_word(out, word);
}

static void put_field(FILE *out, size_t field)
{
	char value[FIELD_SIZE + 1] = {};

	random_text(&seed, value, FIELD_SIZE);
	put_number(out, "field", field);
	put_word(out, value);
}

static void ask_redis(FILE *out, enum operation operation, size_t key)
{
	switch (operation) {
	case INSERT:
		fprintf(out, "*%d\r\n$4\r\nHSET\r\n", 2 + 2 * FIELDS);
		put_number(out, "user", key);
		for (size_t field = 0; field < FIELDS; field++)
			put_field(out, field);
		break;
	case INDEX:
		fputs("*4\r\n$4\r\nZADD\r\n$5\r\nindex\r\n", out);
		put_number(out, "", key);
		put_number(out, "user", key);
		break;
	case READ:
		fputs("*2\r\n$7\r\nHGETALL\r\n", out);
		put_number(out, "user", key);
		break;
	case UPDATE:
		fputs("*4\r\n$4\r\nHSET\r\n", out);
		put_number(out, "user", key);
		put_field(out, next_random(&seed) % FIELDS);
		break;
	case SCAN:
		fputs("*4\r\n$13\r\nZRANGEBYSCORE\r\n$5\r\nindex\r\n", out);
		put_number(out, "", key);
		put_number(out, "", key + next_random(&seed) % 20);
		break;
	}
}

/* It has no index and no fields, so a record is read or written whole. */
static void ask_memcached(FILE *out, enum operation operation, size_t key)
{
	char value[FIELDS * FIELD_SIZE + 1] = {};

	if (operation == INSERT || operation == UPDATE) {
		random_text(&seed, value, sizeof(value) - 1);
		fprintf(out, "set user%zu 0 0 %zu\r\n%s\r\n", key, sizeof(value) - 1, value);
	} else {
		fprintf(out, "get user%zu\r\n", key);
	}
}

/* A sum, because a hash's fields come in any order. No value has a line break. */
static uint64_t digest_reply(FILE *in)
{
	char line[2 * FIELDS * FIELD_SIZE];
	uint64_t sum = 0;

	for (long lines = 1; lines; lines--) {
		REQUIRE(fgets(line, sizeof(line), in) && *line != '-' && !strstr(line, "ERROR"));
		if (*line == '*')
			lines += 2 * strtol(line + 1, NULL, 10);
		else if (!strncmp(line, "VALUE", 5))
			lines += 2;
		sum += digest_bytes(0, line, strlen(line));
	}
	return sum;
}

static void connect_to(uint16_t port, FILE **in, FILE **out)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, {} };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	REQUIRE(fd >= 0 && !connect(fd, (struct sockaddr *)&address, sizeof(address)));
	REQUIRE(!setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)));
	*in = fdopen(fd, "r");
	*out = fdopen(fd, "w");
}

/* A few records are much the most popular. */
static size_t skewed(size_t count)
{
	return next_random(&seed) % (1 + next_random(&seed) % (1 + next_random(&seed) % count));
}

int main(int argc, char **argv)
{
	FILE *in[CONNECTIONS], *out[CONNECTIONS];
	size_t rows, round;

	REQUIRE(argc == 6);
	rows = strtoul(argv[3], NULL, 10) / CONNECTIONS;
	seed = round = strtoul(argv[5], NULL, 10);
	for (int i = 0; i < CONNECTIONS; i++)
		connect_to(strtoul(argv[2], NULL, 10), &in[i], &out[i]);

	for (const struct mix *mix = mixes; mix < mixes + ARRAY_SIZE(mixes); mix++) {
		size_t steps = mix->usual < READ ? rows : strtoul(argv[4], NULL, 10) / CONNECTIONS;
		uint64_t digest = 0;

		for (size_t step = 0; step < steps; step++) {
			for (int i = 0; i < CONNECTIONS; i++) {
				bool other = next_random(&seed) % 100 < mix->other_percent;
				size_t row = mix->usual < READ ? (round - 1) * rows + step :
								 skewed(round * rows);

				(*argv[1] == 'r' ? ask_redis : ask_memcached)(
					out[i], other ? mix->other : mix->usual,
					row *CONNECTIONS + i);
				REQUIRE(!fflush(out[i]));
			}
			for (int i = 0; i < CONNECTIONS; i++)
				digest = digest * 31 + digest_reply(in[i]);
		}
		printf("%s %016" PRIx64 "\n", mix->name, digest);
	}
	return 0;
}
