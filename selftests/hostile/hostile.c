// SPDX-License-Identifier: GPL-2.0-or-later
/* hostile NAME [NUMBER]: what docs/security.md says that a user gains nothing by. */
#include <fcntl.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "api/interface.h"
#include "kernel/module.h"
#include "program.h"
#include "stuck_file.h"

#define PATH_BITS 14

static sigjmp_buf recovery;
static long number;

static int connect_daemon(void)
{
	const struct sockaddr_un address = { AF_UNIX, SOCKET_PATH };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	REQUIRE(fd >= 0 && !connect(fd, (const struct sockaddr *)&address, sizeof(address)));
	return fd;
}

/* Says the answer, and returns false if there is none. */
static bool say_answer(int fd)
{
	char text[512] = {};

	if (read(fd, text, sizeof(text) - 1) <= 0)
		return false;
	say(text);
	return true;
}

/* Holds NUMBER connections, each with half a request, and says how many were let in. */
static void connections(void)
{
	struct pollfd *all = calloc(number, sizeof(*all));

	for (long i = 0; i < number; i++) {
		all[i].fd = connect_daemon();
		send(all[i].fd, "{", 1, MSG_NOSIGNAL);
	}
	say("ready");
	while (await_line()) {
		printf("%ld\n", number - poll(all, number, 0));
		fflush(stdout);
	}
	free(all);
}

/* Sends a request of NUMBER bytes. */
static void request(void)
{
	static const char end[] = "{\"method\":\"" INTERFACE ".Describe\"}";
	int fd = connect_daemon();
	char padding[4096];

	memset(padding, ' ', sizeof(padding));
	for (long left = number - (long)strlen(end), sent = 0; left > 0 && sent >= 0; left -= sent)
		sent = send(fd, padding, left < 4096 ? left : 4096, MSG_NOSIGNAL);
	send(fd, end, sizeof(end), MSG_NOSIGNAL);
	REQUIRE(say_answer(fd));
}

/* Connects and asks without end, and reads no answer. */
static void flood(void)
{
	static const char call[] = "{\"method\":\"" INTERFACE ".ListFaults\"}";

	say("ready");
	for (;;) {
		int fd = connect_daemon();

		while (send(fd, call, sizeof(call), MSG_NOSIGNAL | MSG_DONTWAIT) > 0)
			continue;
		close(fd);
	}
}

/* Tries each of the module's commands on process NUMBER. */
static void netlink(void)
{
	const struct mtectl_setting off = {};
	struct mtectl_state state;
	struct failure failure;
	struct process process;
	struct module *module;

	REQUIRE(!module_connect(&module) && !process_open((pid_t)number, &process, &failure));
	REQUIRE(module_get(module, &process, &state, &failure) == -EPERM);
	REQUIRE(module_set(module, &process, off, &failure) == -EPERM);
	REQUIRE(module_inject(module, &process, &off, &(struct injection){}, &failure) == -EPERM);
	REQUIRE(module_release(module, 1) == -EPERM);
}

static int set_own_mode(int device, uint32_t mode, uint32_t flags)
{
	return ioctl(device, MTECTL_IOC_SET,
		     &(struct mtectl_request){ .setting = { mode, flags } });
}

/* Uses descriptor NUMBER, which another process may have opened, and says the outcome. */
static void device(void)
{
	say(set_own_mode((int)number, MTECTL_CHECK_ASYNC, 0) ? strerrorname_np(errno) : "set");
}

static void recover(int signal)
{
	siglongjmp(recovery, 1);
}

static char *mistagged_page(uint32_t flags)
{
	void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_MTE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	REQUIRE(page != MAP_FAILED &&
		!set_own_mode(open("/dev/mtectl", O_RDONLY), MTECTL_CHECK_SYNC, flags));
	signal(SIGSEGV, recover);
	return (char *)mtectl_with_tag((uintptr_t)page, 1);
}

static FRAME void fault(const char *bad)
{
	if (!sigsetjmp(recovery, true))
		touch(bad);
}

/* Each bit of @path chooses one of two calls, and so a stack of its own. */
static FRAME void descend(const char *bad, long path, int depth)
{
	if (!depth) {
		fault(bad);
	} else if (path >> (depth - 1) & 1) {
		descend(bad, path, depth - 1);
		__asm__ volatile("nop");
	} else {
		descend(bad, path, depth - 1);
	}
}

/* Faults with NUMBER different stacks, and lives on. */
static void stacks(void)
{
	char *bad = mistagged_page(0);

	for (long path = 0; path < number; path++)
		descend(bad, path, PATH_BITS);
	say("ready");
	await_line();
}

/* In audit mode, turns checks back on after each fault, with the same registers every time. */
static void refault(void)
{
	char *bad = mistagged_page(MTECTL_SET_AUDIT);

	say("ready");
	__asm__ volatile(MTECTL_ASM("1: msr tco, #0\n ldrb wzr, [%0]\n b 1b") : : "r"(bad));
}

/* Has what looks like our heap, and can never be read. Faults for each line of input. */
static void stuck(void)
{
	char *bad = mistagged_page(0);
	void *code;

	mount_stuck_files("/mnt");
	code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE,
		    open("/mnt/libmtectl-heap.so", O_RDONLY), 0);
	/* Root may not start a read here, but waits for one that is under way. */
	REQUIRE(code != MAP_FAILED && !madvise(code, 1, MADV_WILLNEED));
	say("ready");
	while (await_line())
		fault(bad);
}

int main(int argc, char **argv)
{
	static const struct {
		void (*run)(void);
		const char *name;
	} acts[] = { { connections, "connections" }, { device, "device" },   { flood, "flood" },
		     { netlink, "netlink" },	     { refault, "refault" }, { request, "request" },
		     { stacks, "stacks" },	     { stuck, "stuck" } };

	number = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	for (size_t i = 0; i < ARRAY_SIZE(acts) && argc > 1; i++) {
		if (!strcmp(acts[i].name, argv[1])) {
			acts[i].run();
			return EXIT_SUCCESS;
		}
	}
	return 2;
}
