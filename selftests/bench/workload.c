// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * workload [--wait] NAME SIZE: prints the nanoseconds and the page faults of one
 * operation, once the allocator has warmed up.
 */
#include <elf.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/user.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "program.h"

#define ROUNDS 3

static size_t size, live_mask;
static char *live[256];
static uint64_t seed = 1;

/* Replaces a random live block. */
#define DEFINE_REPLACE(name, allocate)                                    \
	static FRAME void name(size_t count)                              \
	{                                                                 \
		size_t bytes = size, mask = live_mask;                    \
		uint64_t state = seed;                                    \
                                                                          \
		while (count--) {                                         \
			char **block = &live[next_random(&state) & mask]; \
                                                                          \
			free(*block);                                     \
			*block = (allocate);                              \
			**block = 1;                                      \
		}                                                         \
		seed = state;                                             \
	}

DEFINE_REPLACE(replace, malloc(bytes))
DEFINE_REPLACE(replace_written, memset(malloc(bytes), 0x5a, bytes))
DEFINE_REPLACE(replace_zeroed, calloc(1, bytes))

/* Grows a block to its size in 64 steps, writing what it gains. */
static void grow(size_t count)
{
	size_t step = size / 64 ?: 1;

	while (count--) {
		char *block = NULL;

		for (size_t length = step; length <= size; length += step) {
			block = realloc(launder(block), length);
			memset(block + length - step, 1, step);
		}
		free(block);
	}
}

static pthread_barrier_t handover;

static void *consume(void *batches)
{
	for (size_t batch = 0; batch < (size_t)batches; batch++) {
		pthread_barrier_wait(&handover);
		for (size_t i = 0; i <= live_mask; i++)
			free(live[i]);
		pthread_barrier_wait(&handover);
	}
	return NULL;
}

/* One thread allocates, and another frees. */
static void produce(size_t count)
{
	size_t batches = count / (live_mask + 1);
	pthread_t consumer;

	pthread_barrier_init(&handover, NULL, 2);
	REQUIRE(!pthread_create(&consumer, NULL, consume, (void *)batches));
	while (batches--) {
		for (size_t i = 0; i <= live_mask; i++)
			*(live[i] = malloc(size)) = 1;
		pthread_barrier_wait(&handover);
		pthread_barrier_wait(&handover);
	}
	pthread_join(consumer, NULL);
}

/* With replace(), main() and libc's three, a stack is 8 frames deep. */
static FRAME void descend(void (*run)(size_t count), size_t count, unsigned int levels)
{
	if (levels > 1)
		descend(run, count, levels - 1);
	else
		run(count);
}

static unsigned int granules_tagged_by(uint32_t instruction)
{
	const uint32_t store_tags = 0xd9200000, pair = 1U << 23, with_data = 0x68000000;
	uint64_t block;

	__asm__("mrs %0, dczid_el0" : "=r"(block));
	if ((instruction & ~31U) == 0xd50b7460 ||
	    (instruction & ~31U) == 0xd50b7480) /* dc gva, gzva */
		return (4U << (block & 15)) / MTECTL_GRANULE;
	if ((instruction & 0xff200000) == store_tags && instruction & 0xc00)
		return instruction & pair ? 2 : 1;
	return (instruction & 0xfe400000) == with_data && instruction & 0x1800000; /* stgp */
}

/* Steps through a copy of this process, and adds up the tags that user space stores. */
static double count_granules(size_t count)
{
	struct user_regs_struct registers;
	size_t granules = 0;
	pid_t child = fork();
	int status;

	if (child == 0) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		raise(SIGSTOP);
		replace(count);
		_exit(0);
	}
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
		const uint32_t *code;

		REQUIRE(!ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS,
				&(struct iovec){ &registers, sizeof(registers) }));
		code = (const uint32_t *)registers.pc;
		granules += granules_tagged_by(*code);
		REQUIRE(!ptrace(PTRACE_SINGLESTEP, child, 0, 0));
	}
	return (double)granules / (double)count;
}

/* Fills @megabytes with blocks of about one size, replaces half, and gives the peak in KiB. */
static long measure_peak(size_t megabytes)
{
	size_t count = (megabytes << 20) / size;
	char **blocks = calloc(count, sizeof(*blocks));

	for (size_t i = 0; i < count + count / 2; i++) {
		char **block = &blocks[i < count ? i : next_random(&seed) % count];
		size_t length = size / 2 + 1 + next_random(&seed) % size;

		free(*block);
		*block = memset(malloc(length), 1, length);
	}
	return status_kilobytes("VmHWM");
}

static long page_faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(size_t count);
		size_t fewer;
	} workloads[] = { { "replace", replace, 1 },	   { "written", replace_written, 4 },
			  { "calloc", replace_zeroed, 4 }, { "realloc", grow, 64 },
			  { "threads", produce, 1 },	   { "granules", replace, 2 } };
	size_t index = 0, count;
	int64_t best = INT64_MAX;
	long faults;

	if (argc > 1 && !strcmp(argv[1], "--wait")) {
		say("ready");
		await_line();
		argv++;
	}
	REQUIRE(argv[1] && argv[2]);
	size = strtoul(argv[2], NULL, 0);
	if (!strcmp(argv[1], "peak")) {
		printf("%ld\n", measure_peak(128) >> 10);
		return 0;
	}

	while (strcmp(workloads[index].name, argv[1]) != 0)
		REQUIRE(++index < ARRAY_SIZE(workloads));
	live_mask = size < 65536 ? 255 : 15;
	count = (size <= 8192 ? 8192 : size < 65536 ? 1024 : 256) / workloads[index].fewer;
	descend(workloads[index].run, count, 3);
	if (!strcmp(argv[1], "granules")) {
		printf("%.0f\n", count_granules(size < 65536 ? 8 : 1));
		return 0;
	}

	/* Other processes share the CPU, so take the best round. */
	faults = page_faults();
	for (int round = 0; round < ROUNDS; round++) {
		int64_t began = clock_ns(CLOCK_MONOTONIC), took;

		descend(workloads[index].run, count, 3);
		took = clock_ns(CLOCK_MONOTONIC) - began;
		best = took < best ? took : best;
	}
	printf("%.0f %.2f\n", (double)best / (double)count,
	       (double)(page_faults() - faults) / (double)(count * ROUNDS));
	return 0;
}
