// SPDX-License-Identifier: GPL-2.0-or-later
/* Random input to the real module. A kernel warning fails the guest; FUZZ_TIMES asks for more. */
#include <fcntl.h>
#include <linux/genetlink.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "kernel/module.h"
#include "program.h"
#include "units.h"

#define ROUNDS (3000 * strtol(getenv("FUZZ_TIMES") ?: "1", NULL, 10))
#define ARENA 0x300000000000ULL
#define ARENA_SIZE (4ULL << 20)
#define FILE_SIZE (1 << 20)

static uint64_t seed = 1;

static bool rarely(void)
{
	return next_random(&seed) % 16 == 0;
}

/* Mostly a multiple of @step that is below @limit. */
static uint64_t number(uint64_t limit, uint64_t step)
{
	static const uint64_t edges[] = {
		0, 1, 1ULL << 31, 1ULL << 55, 1ULL << 63, -4096ULL, ~0ULL
	};

	if (rarely())
		return edges[next_random(&seed) % ARRAY_SIZE(edges)];
	return next_random(&seed) % (limit / step) * step;
}

static int open_file(void)
{
	int fd = memfd_create("fuzz", 0);

	ck_assert(!fallocate(fd, 0, 0, FILE_SIZE));
	for (int at = 0; at < FILE_SIZE; at += 4096)
		REQUIRE(pwrite(fd, "x", 1, at) == 1);
	return fd;
}

static void put(struct nl_msg *message, int type, const void *data, size_t size)
{
	if (rarely())
		return;
	if (next_random(&seed) % 256 == 0)
		type = (int)number(MTECTL_A_MAX + 3, 1);
	REQUIRE(!nla_put(message, type, (int)(rarely() ? next_random(&seed) % (size + 1) : size),
			 data));
}

static struct nl_msg *random_request(int family, const struct process *process, int file)
{
	struct nl_msg *message = nlmsg_alloc_size(1 << 16);
	struct mtectl_mapping mappings[MTECTL_MAX_MAPPINGS + 1];
	struct mtectl_patch patches[MTECTL_MAX_PATCHES + 1];
	struct mtectl_setting setting = { number(4, 1), number(4, 1) };

	for (size_t i = 0; i < ARRAY_SIZE(mappings); i++)
		mappings[i] = (struct mtectl_mapping){ ARENA + number(1ULL << 32, 1 << 16),
						       number(1 << 18, 1), number(1 << 20, 1 << 16),
						       rarely() ? (int)number(8, 1) : file,
						       number(8, 1) };
	for (size_t i = 0; i < ARRAY_SIZE(patches); i++)
		patches[i] = (struct mtectl_patch){ mappings[0].address + number(4096, 4), rarely(),
						    number(1 << 30, 1) };
	REQUIRE(genlmsg_put(message, 0, 0, family, 0, rarely() ? NLM_F_DUMP : 0,
			    number(MTECTL_CMD_INFO + 2, 1), MTECTL_GENL_VERSION));
	put(message, MTECTL_A_PID, &process->pid, sizeof(uint32_t));
	put(message, MTECTL_A_PID_INODE, &process->inode, sizeof(uint64_t));
	put(message, MTECTL_A_SETTING, &setting, sizeof(setting));
	put(message, MTECTL_A_HOLD, &(uint64_t){ number(2, 1) << 62 }, sizeof(uint64_t));
	put(message, MTECTL_A_MAPPINGS, mappings,
	    rarely() ? sizeof(mappings) : next_random(&seed) % 3 * sizeof(*mappings));
	put(message, MTECTL_A_PATCHES, patches,
	    rarely() ? sizeof(patches) : next_random(&seed) % 3 * sizeof(*patches));
	return message;
}

UNIT(random_netlink_requests_are_served_or_refused)
{
	struct nl_sock *socket = nl_socket_alloc();
	int file = open_file(), family;
	struct failure failure;
	struct process victim;
	long served = 0;
	pid_t pid = fork();

	if (!pid)
		_exit(pause());
	ck_assert(!process_open(pid, &victim, &failure) && !genl_connect(socket));
	family = genl_ctrl_resolve(socket, MTECTL_GENL_NAME);
	nl_socket_disable_seq_check(socket);
	for (long i = ROUNDS; i > 0; i--) {
		struct nl_msg *message = random_request(family, &victim, file);

		REQUIRE(nl_send_auto(socket, message) > 0);
		served += !nl_wait_for_ack(socket);
		nlmsg_free(message);
	}
	nl_socket_free(socket);
	ck_assert(!kill(pid, SIGKILL));
	ck_assert_msg(served > ROUNDS / 10 && served < ROUNDS * 9 / 10, "%ld were served", served);
}

/* Returns how many of its copies were made. */
static long random_batch(int device, int file)
{
	struct mtectl_copy copies[MTECTL_COPY_MAX_COUNT];
	struct mtectl_batch batch = { rarely() ? number(2, 1) : (uintptr_t)copies, number(5, 1),
				      rarely() };
	long made = 0;

	for (size_t i = 0; i < ARRAY_SIZE(copies); i++)
		copies[i] = (struct mtectl_copy){
			.address = mtectl_with_tag(ARENA + number(ARENA_SIZE, 16), number(256, 1)),
			.offset = number(FILE_SIZE + 8192, MTECTL_COPY_UNIT),
			.size = number(1 << 14, MTECTL_COPY_UNIT),
			.fd = rarely() ? (int)number(8, 1) : file,
			.result = 1,
			.flags = rarely(),
		};
	if (ioctl(device, MTECTL_IOC_COPY, &batch))
		return 0;
	for (size_t i = 0; i < batch.count; i++) {
		REQUIRE(copies[i].result < 0 || copies[i].result == (int)copies[i].size);
		made += copies[i].result > 0;
	}
	return made;
}

UNIT(random_device_requests_are_served_or_refused)
{
	char *arena = mmap((void *)ARENA, ARENA_SIZE, PROT_READ | PROT_WRITE | PROT_MTE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	int device = open("/dev/mtectl", O_RDONLY), file = open_file();
	char *read_only = arena + ARENA_SIZE / 2;
	long made = 0;

	ck_assert(arena != MAP_FAILED && !mprotect(read_only, ARENA_SIZE / 4, PROT_READ));
	ck_assert(!setresuid(1000, 1000, 1000));
	for (long i = ROUNDS; i > 0; i--) {
		struct mtectl_request request = { .setting = { number(5, 1), number(5, 1) } };
		bool valid = request.setting.mode < 4 && request.setting.flags < 4;

		REQUIRE(!ioctl(device, MTECTL_IOC_SET, &request) == valid);
		REQUIRE(ioctl(device, MTECTL_IOC_GET + number(4, 1) % 4, number(4096, 1)) < 0);
		made += random_batch(device, file);
	}
	ck_assert_int_gt(made, ROUNDS / 10);
	ck_assert(!ioctl(device, MTECTL_IOC_SET, &(struct mtectl_request){}));
	for (size_t at = 0; at < ARENA_SIZE / 4; at += MTECTL_GRANULE)
		REQUIRE(!read_only[at]);
}
