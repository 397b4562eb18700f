// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * bench-pool METHOD PAGE-SIZE BATCH resident|cold FILE: brings random cached pages
 * of FILE into frames. Prints the nanoseconds and the page faults for each page.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>

#include <mtectl/tag.h>
#include <mtectl/pool.h>

#include "../pool/ring.h"

#define MEMORY_SIZE (64UL << 20)
#define ROUNDS 3

static struct mtectl_pool *pool;
static struct ring ring;
static char *memory;
static size_t page_size;

static char *frame_of(const struct mtectl_io *io, unsigned int tag)
{
	return (char *)mtectl_with_tag((uintptr_t)memory + io->frame * page_size, tag);
}

static void read_into(char *frame, const struct mtectl_io *io)
{
	REQUIRE(pread(io->file.fd, frame, page_size, io->offset) == (ssize_t)page_size);
}

static void by_pread(struct mtectl_io *ios, size_t count, unsigned int tag)
{
	for (size_t i = 0; i < count; i++)
		read_into(frame_of(&ios[i], 0), &ios[i]);
}

static void by_stg(struct mtectl_io *ios, size_t count, unsigned int tag)
{
	for (size_t i = 0; i < count; i++) {
		char *frame = frame_of(&ios[i], tag);

		/* The plain loop that a program would write for itself. */
		for (char *at = frame, *end = at + page_size; at < end;)
			MTECTL_REPEAT("stg %0, [%0], 16", 1, at);
		read_into(frame, &ios[i]);
	}
}

static void by_gva(struct mtectl_io *ios, size_t count, unsigned int tag)
{
	for (size_t i = 0; i < count; i++) {
		mtectl_granules_fill((uintptr_t)frame_of(&ios[i], tag), page_size, 0);
		read_into(frame_of(&ios[i], tag), &ios[i]);
	}
}

static void by_ring(struct mtectl_io *ios, size_t count, unsigned int tag)
{
	for (size_t i = 0; i < count; i++) {
		char *frame = frame_of(&ios[i], tag);

		mtectl_granules_fill((uintptr_t)frame, page_size, 0);
		ring_queue(&ring, IORING_OP_READ, ios[i].file.fd, frame, page_size, ios[i].offset);
	}
	ring_run(&ring);
}

static void by_pool(struct mtectl_io *ios, size_t count, unsigned int tag)
{
	REQUIRE(!mtectl_pool_load(pool, ios, count, 0));
}

static const struct method {
	const char *name;
	void (*load)(struct mtectl_io *ios, size_t count, unsigned int tag);
	uint64_t pool_flags;
} methods[] = {
	{ "pread", by_pread, 0 }, { "stg", by_stg, 0 },
	{ "gva", by_gva, 0 },	  { "io_uring", by_ring, 0 },
	{ "pool", by_pool, 0 },	  { "pool-no-module", by_pool, MTECTL_POOL_NO_MODULE },
};

static void set_up(const struct method *method)
{
	struct mtectl_pool_options options = { sizeof(options), "bench", page_size,
					       MEMORY_SIZE / page_size,
					       method->pool_flags | MTECTL_POOL_REQUIRE_TAGS };
	int rights = PROT_READ | PROT_WRITE;

	mtectl_pool_free(pool);
	pool = NULL;
	if (memory)
		munmap(memory, MEMORY_SIZE);
	if (method->load == by_pool) {
		REQUIRE(!mtectl_pool_new(&options, &pool));
		return;
	}
	if (method->load != by_pread) {
		REQUIRE(!mtectl_tags_enable());
		rights |= PROT_MTE;
	}
	memory = mmap(NULL, MEMORY_SIZE, rights, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(memory != MAP_FAILED);
}

static long page_faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt;
}

int main(int argc, char **argv)
{
	const struct method *method = methods;
	int64_t best = INT64_MAX, faults = 0;
	struct mtectl_io *ios;
	size_t batch, count;
	uint64_t seed = 1;
	bool cold;
	int fd;

	REQUIRE(argc == 6);
	while (strcmp(method->name, argv[1]) != 0)
		REQUIRE(++method < methods + ARRAY_SIZE(methods));
	page_size = strtoul(argv[2], NULL, 10);
	batch = strtoul(argv[3], NULL, 10);
	cold = !strcmp(argv[4], "cold");
	fd = open(argv[5], O_RDONLY);
	count = MEMORY_SIZE / page_size;
	ios = calloc(count, sizeof(*ios));
	REQUIRE(fd >= 0 && ios && batch && batch <= RING_SIZE && count % batch == 0);
	ring = ring_open();

	/* The best round is the one that other processes disturbed least. */
	for (unsigned int round = 0; round < ROUNDS; round++) {
		size_t pages = lseek(fd, 0, SEEK_END) / page_size;
		int64_t time;

		if (cold || !round)
			set_up(method);
		for (size_t i = 0; i < count; i++)
			ios[i] = (struct mtectl_io){ .frame = i,
						     .file.fd = fd,
						     .offset = next_random(&seed) % pages *
							       page_size };
		faults = page_faults();
		time = clock_ns(CLOCK_MONOTONIC);
		for (size_t i = 0; i < count; i += batch)
			method->load(ios + i, batch, round + 1);
		time = clock_ns(CLOCK_MONOTONIC) - time;
		faults = page_faults() - faults;
		if (time < best)
			best = time;
	}
	printf("%ld %.3f\n", best / (int64_t)count, (double)faults / count);
	return 0;
}
