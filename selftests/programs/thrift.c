// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * thrift [--wait] CASE: correct programs that depend on what the heap does with memory that is
 * freed, untouched, advised or refused. Each exits with 0 if it was served as it should be.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "program.h"

#define KIB 1024L
#define MIB (1024 * KIB)
#define NOBODY 65534

static size_t page;
static char *blocks[1 << 19];

static long bytes_of(const char *field)
{
	return status_kilobytes(field) * KIB;
}

static void set_limit(int resource, rlim_t bytes)
{
	REQUIRE(!setrlimit(resource, &(struct rlimit){ bytes, bytes }));
}

static char *filled(size_t size, int value)
{
	char *block = malloc(size);

	REQUIRE(block);
	return memset(block, value, size);
}

static bool can_map(size_t size)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return pages != MAP_FAILED && !munmap(pages, size);
}

static void expect_child_succeeds(pid_t child)
{
	int status;

	REQUIRE(child > 0 && waitpid(child, &status, 0) == child && !status);
}

/* Every mapped page of data counts against the commit limit, and against RLIMIT_DATA. */
static void expect_freed_is_unmapped(long most)
{
	static const size_t sizes[] = { 40 * MIB, 3 * MIB, 200 * KIB, 20 * KIB, 3000, 500, 48 };
	long before = bytes_of("VmData");

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t count = sizes[i] > 3000 ? 8 + 24 * MIB / sizes[i] : 24 * MIB / sizes[i];

		for (size_t j = 0; j < count; j++)
			*(blocks[j] = malloc(sizes[i])) = 1;
		for (size_t j = 0; j < count; j++)
			free(blocks[j]);
		REQUIRE(bytes_of("VmData") - before < most);
	}
}

static void unlimited(void)
{
	expect_freed_is_unmapped(20 * MIB);
}

/* Holes between live blocks are the dearest to give back. */
static void limited(void)
{
	long before;

	expect_freed_is_unmapped(9 * MIB);
	for (size_t i = 0; i < 600; i++)
		blocks[i] = malloc(400 * KIB);
	before = bytes_of("VmData");
	for (size_t i = 0; i < 600; i += 2)
		free(blocks[i]);
	REQUIRE(before - bytes_of("VmData") > 300 * (400 * KIB));
}

static void address_limit(void)
{
	set_limit(RLIMIT_AS, bytes_of("VmSize") + 400 * MIB);
	limited();
}

static void realloc_at_limit(void)
{
	size_t size = 100 * MIB;
	char *block;

	set_limit(RLIMIT_AS, bytes_of("VmSize") + 150 * MIB);
	block = malloc(size);
	for (int step = 1; step <= 4; step++, size += 10 * MIB + 5) {
		block[size - 1] = (char)step;
		/* This stands in the way of growing in place. */
		blocks[step] = filled(200 * KIB, 1);
		block = realloc(launder(block), size + 10 * MIB + 5);
		REQUIRE(block && block[size - 1] == step && !block[size]);
		REQUIRE(mtectl_granule_tag((uintptr_t)block + size + 10 * MIB + 5 + 15));
	}
	free(block);
	REQUIRE(can_map(140 * MIB));
}

/* Debian's default limit for an ordinary user. */
static void all_locked(void)
{
	set_limit(RLIMIT_MEMLOCK, 8 * MIB + sizeof(blocks));
	REQUIRE(!setuid(NOBODY));
	free(filled(100, 1));
	REQUIRE(!mlockall(MCL_CURRENT | MCL_FUTURE));
	for (size_t size = 1; size < 100 * KIB; size += 1 + size / 16)
		free(filled(size, 1));
	for (int round = 0; round < 8; round++)
		free(filled(MIB, 1));
	REQUIRE(can_map(MIB));
}

/* On 4K pages, 2,000 blocks may take 30 MB. */
static void expect_sparse(size_t least, size_t range, bool zeroed)
{
	long before = bytes_of("VmRSS");
	uint64_t seed = 1;

	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	for (size_t i = 0; i < 2000; i++) {
		size_t size = least + next_random(&seed) % range;

		blocks[i] = zeroed ? calloc(1, size) : malloc(size);
		*blocks[i] = 1;
		REQUIRE(mtectl_granule_tag((uintptr_t)blocks[i] + size + 15) != tag_of(blocks[i]));
	}
	REQUIRE(bytes_of("VmRSS") - before < 12 * MIB + 4000 * (long)page);
}

static void sparse(void)
{
	expect_sparse(100000, 1, false);
	/* Once the program writes its blocks, they get tags again. */
	for (size_t i = 0; i < 300; i++)
		REQUIRE(tag_of(filled(100000, 1)) || i < 260);
}

static void sparse_calloc(void)
{
	expect_sparse(5 * page, 1, true);
}

static void sparse_mixed(void)
{
	expect_sparse(4 * page, 128 * KIB - 4 * page, false);
}

/* Neither filling later nor protecting a block makes it look untouched, or harms the heap. */
static void dense(void)
{
	for (size_t batch = 0; batch < 8; batch++) {
		for (size_t i = 0; i < 40; i++) {
			blocks[i] = malloc(70000);
			REQUIRE(tag_of(blocks[i]));
		}
		for (size_t i = 0; i < 40; i++)
			memset(blocks[i], 1, 70000);
	}
	for (size_t i = 0; i < 150; i++) {
		char *block = aligned_alloc(page, 64 * KIB);

		REQUIRE(tag_of(block) && !mprotect(block, 64 * KIB, PROT_NONE));
	}
}

static void expect_advice_forgotten(size_t size, int advice)
{
	char *block = memset(aligned_alloc(page, size), 1, size);
	pid_t child;

	REQUIRE(advice == MADV_WIPEONFORK ? !syscall(SYS_madvise, block, size, advice) :
					    !madvise(block, size, advice));
	free(block);
	for (size_t i = 0; i < 16; i++)
		blocks[i] = memset(aligned_alloc(page, size), 7, size);
	child = fork();
	for (size_t i = 0; i < 16; i++) {
		REQUIRE(blocks[i][0] == 7 && blocks[i][size / 2] == 7 && blocks[i][size - 1] == 7);
		free(blocks[i]);
	}
	if (!child)
		_exit(0);
	expect_child_succeeds(child);
}

static void advised(void)
{
	expect_advice_forgotten(MIB, MADV_WIPEONFORK);
	expect_advice_forgotten(MIB, MADV_DONTFORK);
	expect_advice_forgotten(2 * page, MADV_DONTFORK);
}

static void locked(void)
{
	static const size_t sizes[] = { 24, 1500, 20000, 200000, 3 * MIB };
	char *first = filled(32, 1), *second = filled(32, 1);

	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		char *block = filled(sizes[i / 2], 1);

		REQUIRE(i % 2 ? !mlock2(block, sizes[i / 2], MLOCK_ONFAULT) :
				!mlock(block, sizes[i / 2]));
		free(block);
		REQUIRE(!bytes_of("VmLck"));
	}

	/* A page stays locked for as long as any of its blocks wants that. */
	while (mtectl_address_of((uintptr_t)first ^ (uintptr_t)second) >= page)
		first = second, second = filled(32, 1);
	REQUIRE(!mlock(first, 32) && !mlock(second, 32));
	free(first);
	REQUIRE(bytes_of("VmLck") == (long)page);
	free(second);
	REQUIRE(!bytes_of("VmLck"));
}

/* The kernel rounds the length up, and so wipes the canary and the guard. */
static void discarded(void)
{
	char *block = memset(aligned_alloc(page, MIB + 21), 1, MIB + 21);

	REQUIRE(!syscall(SYS_madvise, block, MIB + 21, MADV_DONTNEED));
	block[MIB] = 1;
	free(block);
}

static void churn(void)
{
	char *held[300];

	for (size_t i = 0; i < ARRAY_SIZE(held); i++)
		*(held[i] = malloc(i % 8 ? 900 : i % 16 ? 30000 : 200000)) = (char)i;
	for (size_t i = 0; i < ARRAY_SIZE(held); i++) {
		REQUIRE(*held[i] == (char)i);
		free(held[i]);
	}
	malloc_trim(0);
}

static pid_t (*fork_function)(void);
static volatile sig_atomic_t forks, is_child;

/* The child returns into the call that was interrupted. */
static void fork_in_handler(int signal)
{
	int saved_errno = errno;
	pid_t child = fork_function();

	is_child = !child;
	if (child) {
		expect_child_succeeds(child);
		forks++;
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 2000 }, NULL);
	}
	errno = saved_errno;
}

static void fork_while_churning(pid_t (*function)(void), void (*work)(void))
{
	fork_function = function;
	sigaction(SIGALRM,
		  &(struct sigaction){ .sa_handler = fork_in_handler, .sa_flags = SA_RESTART },
		  NULL);
	raise(SIGALRM);
	while (forks < 10 && !is_child)
		work();
	signal(SIGALRM, SIG_IGN);
	work();
	_exit(0);
}

static void signal_fork(void)
{
	fork_while_churning(fork, churn);
}

/* This keeps to our heap's locks. malloc_trim() also takes glibc's, which _Fork() leaves alone. */
static void churn_spans(void)
{
	char *held[100];

	for (size_t i = 0; i < ARRAY_SIZE(held); i++)
		held[i] = filled(i % 10 ? 15000 : 40 * KIB, 1);
	for (size_t i = 0; i < ARRAY_SIZE(held); i++)
		free(held[i]);
	free(launder(malloc(50 * MIB)));
}

static void *churn_for_ever(void *unused)
{
	for (;;)
		churn_spans();
	return NULL;
}

/* The other threads wait for the interrupted one's lock, while they hold locks of their own. */
static void signal_fork_with_threads(void)
{
	pthread_t thread;
	sigset_t alarm;

	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &alarm, NULL);
	for (int i = 0; i < 2; i++)
		REQUIRE(!pthread_create(&thread, NULL, churn_for_ever, NULL));
	pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
	fork_while_churning(_Fork, churn_spans);
}

static char *stripped(const char *pointer)
{
	return launder((char *)mtectl_address_of((uintptr_t)pointer));
}

static void stripped_calls(void)
{
	static const size_t sizes[] = { 40, 5000 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		char *block = filled(sizes[i], 7);

		REQUIRE(malloc_usable_size(stripped(block)) == sizes[i]);
		block = realloc(stripped(block), sizes[i] + 1);
		block = realloc(stripped(block), 3 * sizes[i]);
		REQUIRE(block[sizes[i] - 1] == 7);
		free(stripped(block));
		REQUIRE(stripped(malloc(3 * sizes[i])) == stripped(block));
	}
}

static void stripped_double_free(void)
{
	char *block = filled(40, 7);

	free(stripped(block));
	free(stripped(block));
}

static void use_unmapped(size_t size, size_t count)
{
	unsigned char resident;
	char *victim;

	for (size_t i = 0; i < count; i++)
		blocks[i] = malloc(size);
	for (size_t i = 0; i < count; i++)
		free(blocks[i]);
	victim = blocks[count / 4] + size / 2;
	REQUIRE(mincore((void *)((uintptr_t)stripped(victim) & -page), 1, &resident) &&
		errno == ENOMEM);
	touch(victim);
}

/* With checks off, as in PCRE2's JIT, a read just outside a block must find a page. */
static void beside_holes(void)
{
	for (size_t i = 0; i < 512; i++)
		blocks[i] = filled(32 * KIB, 1);
	for (size_t i = 0; i < 512; i++)
		if (i % 128 > 1)
			free(blocks[i]);
	malloc_trim(0);
	mtectl_checks_suspend();
	for (size_t i = 0; i < 512; i += 128) {
		touch(blocks[i] - 1);
		touch(blocks[i + 1] + 32 * KIB);
	}
}

static void use_unmapped_large(void)
{
	use_unmapped(50 * MIB, 1);
}

static void use_unmapped_small(void)
{
	use_unmapped(3000, 5000);
}

/* A request that nobody can serve is no refusal. */
static void refused(void)
{
	struct rlimit limit;

	REQUIRE(!launder(malloc(1UL << 45)) && tag_of(malloc(1)));
	say("served");
	await_line();

	getrlimit(RLIMIT_AS, &limit);
	REQUIRE(!setrlimit(RLIMIT_AS, &(struct rlimit){ bytes_of("VmSize"), limit.rlim_max }));
	while (tag_of(malloc(1000)))
		continue;
	say("refused");
	await_line();

	REQUIRE(!setrlimit(RLIMIT_AS, &limit) && tag_of(malloc(1000)));
	say("served");
	await_line();
}

/* The filter kills for the calls that a large free needs. */
static void sandboxed(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_madvise, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mprotect, 1, 0),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
	};
	char *untouched = launder(malloc(100 * MIB));
	long before;

	for (size_t i = 0; i < 2000; i++)
		blocks[i] = filled(i % 200 ? 3000 : 300 * KIB, 1);
	free(launder(malloc(MIB)));
	before = bytes_of("VmRSS");
	REQUIRE(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	REQUIRE(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		       &(struct sock_fprog){ ARRAY_SIZE(code), code }));
	blocks[0] = realloc(blocks[0], MIB);
	REQUIRE(blocks[0][300 * KIB - 1] == 1);
	free(untouched);
	for (size_t i = 0; i < 2000; i++)
		free(blocks[i]);
	REQUIRE(bytes_of("VmRSS") - before < 4 * MIB);
}

int main(int argc, char **argv)
{
#define CASE(function) { #function, function }
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = { CASE(unlimited),
		      CASE(limited),
		      CASE(address_limit),
		      CASE(realloc_at_limit),
		      CASE(all_locked),
		      CASE(sparse),
		      CASE(sparse_calloc),
		      CASE(sparse_mixed),
		      CASE(dense),
		      CASE(advised),
		      CASE(locked),
		      CASE(discarded),
		      CASE(signal_fork),
		      CASE(signal_fork_with_threads),
		      CASE(stripped_calls),
		      CASE(stripped_double_free),
		      CASE(beside_holes),
		      CASE(use_unmapped_large),
		      CASE(use_unmapped_small),
		      CASE(refused),
		      CASE(sandboxed) };
	size_t index = 0;

	if (argc > 1 && !strcmp(argv[1], "--wait")) {
		say("ready");
		await_line();
		argv++;
	}
	page = sysconf(_SC_PAGESIZE);
	REQUIRE(argv[1] && tag_of(malloc(1)));
	while (strcmp(cases[index].name, argv[1]) != 0)
		REQUIRE(++index < ARRAY_SIZE(cases));
	cases[index].run();
	return 0;
}
