// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Both ends of a call to a worker, which has a stream socket as its standard input.
 *
 * A request is a struct request, its body, and the target's descriptors. The body holds the input,
 * a struct sent_object for each object, and each mapping followed by its name. The reply is a size
 * and that many bytes. The worker trusts the request, and the caller trusts nothing in the reply.
 */
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/timestamp.h"
#include "process/confine.h"
#include "process/worker.h"

#define WORKER_NAME "mtectl-worker"
#define WORKER_SOCKET STDIN_FILENO
#define DEFAULT_SECONDS 10
/* The kernel's SCM_MAX_FD. */
#define FDS_PER_MESSAGE 253

struct request {
	size_t input_size, result_size, body_size;
	size_t object_count, mapping_count;
	int memory, root; /* indexes into the descriptors that follow the body, or -1 */
	size_t fd_count;
};

struct sent_object {
	size_t mapping;
	ssize_t fd; /* an index, as in struct request */
};

union fd_message {
	struct cmsghdr header;
	char space[CMSG_SPACE(FDS_PER_MESSAGE * sizeof(int))];
};

/* The linker defines these, if the program has any WORKER_JOB(). */
extern const struct worker_job *const __start_worker_jobs[] __attribute__((__weak__));
extern const struct worker_job *const __stop_worker_jobs[] __attribute__((__weak__));

static unsigned int seconds_of(const struct worker_job *job)
{
	return job->seconds ? job->seconds : DEFAULT_SECONDS;
}

static bool send_all(int socket, const void *data, size_t size)
{
	while (size) {
		ssize_t sent = TEMP_FAILURE_RETRY(send(socket, data, size, MSG_NOSIGNAL));

		if (sent < 0)
			return false;
		data += sent;
		size -= sent;
	}
	return true;
}

static bool receive_all(int socket, void *data, size_t size)
{
	while (size) {
		ssize_t received = TEMP_FAILURE_RETRY(read(socket, data, size));

		if (received <= 0)
			return false;
		data += received;
		size -= received;
	}
	return true;
}

/* Sends or receives descriptors. Each batch rides on one byte. */
static bool transfer_fds(int socket, int *fds, size_t count, bool is_sender)
{
	for (size_t done = 0; done < count; done += FDS_PER_MESSAGE) {
		size_t size = MIN(count - done, FDS_PER_MESSAGE) * sizeof(*fds);
		union fd_message control = { .header = { CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS } };
		struct msghdr message = { .msg_iov = &(struct iovec){ &(char){ 0 }, 1 },
					  .msg_iovlen = 1,
					  .msg_control = &control,
					  .msg_controllen = CMSG_SPACE(size) };

		if (is_sender) {
			memcpy(CMSG_DATA(&control.header), fds + done, size);
			if (TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) != 1)
				return false;
		} else {
			if (recvmsg(socket, &message, 0) != 1 || message.msg_flags & MSG_CTRUNC)
				return false;
			memcpy(fds + done, CMSG_DATA(&control.header), size);
		}
	}
	return true;
}

/* The worker's end. */

static int fd_at(const int *fds, ssize_t index)
{
	return index < 0 ? -1 : fds[index];
}

static bool unpack_target(const struct request *request, const char *packed, const int *fds,
			  struct target *target)
{
	target->memory = fd_at(fds, request->memory);
	target->root = fd_at(fds, request->root);
	target->objects = calloc(request->object_count + 1, sizeof(*target->objects));
	target->maps.items = calloc(request->mapping_count + 1, sizeof(*target->maps.items));
	if (!target->objects || !target->maps.items)
		return false;

	while (target->object_count < request->object_count) {
		struct sent_object sent;

		memcpy(&sent, packed, sizeof(sent));
		packed += sizeof(sent);
		target->objects[target->object_count++] =
			(struct object){ &target->maps.items[sent.mapping], fd_at(fds, sent.fd) };
	}
	while (target->maps.count < request->mapping_count) {
		struct mapping *mapping = &target->maps.items[target->maps.count++];
		const char *name = packed + sizeof(*mapping);

		memcpy(mapping, packed, sizeof(*mapping));
		packed = name + strlen(name) + 1;
		mapping->name = *name ? strdup(name) : NULL;
		if (*name && !mapping->name)
			return false;
	}
	return true;
}

static bool serve_request(const struct worker_job *job, const struct request *request)
{
	__cleanup(target_close) struct target target = TARGET_NONE;
	__autofree char *body = malloc(request->body_size + 1);
	__autofree char *result = calloc(1, request->result_size + 1);
	__autofree int *fds = calloc(request->fd_count + 1, sizeof(*fds));
	size_t size = request->result_size;

	if (!body || !result || !fds || !receive_all(WORKER_SOCKET, body, request->body_size) ||
	    !transfer_fds(WORKER_SOCKET, fds, request->fd_count, false) ||
	    !unpack_target(request, body + request->input_size, fds, &target))
		return false;

	job->run(&target, body, result);
	if (job->returns_text)
		size = strnlen(result, size - 1);
	return send_all(WORKER_SOCKET, &size, sizeof(size)) &&
	       send_all(WORKER_SOCKET, result, size);
}

static int serve(const char *name)
{
	const struct worker_job *const *job = __start_worker_jobs;
	struct request request;
	int err;

	while (job < __stop_worker_jobs && strcmp((*job)->name, name) != 0)
		job++;
	prctl(PR_SET_NAME, WORKER_NAME, 0, 0, 0);
	err = job < __stop_worker_jobs ? confine_self(WORKER_SOCKET, seconds_of(*job)) : -ENOENT;
	if (err) {
		log_error(err, "Cannot start a worker for %s: %m", name);
		return EXIT_FAILURE;
	}
	close(STDERR_FILENO);

	while (receive_all(WORKER_SOCKET, &request, sizeof(request)))
		if (!serve_request(*job, &request))
			return EXIT_FAILURE;
	return EXIT_SUCCESS;
}

/*
 * A constructor, so that every program that can start a worker can also be one, and never runs its
 * main() as one. glibc passes constructors the arguments of main().
 */
__attribute__((__constructor__)) static void become_worker_if_asked(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[0], WORKER_NAME))
		_exit(serve(argv[1]));
}

/* The caller's end. */

/* /proc/self/exe is the program that is running, even after an upgrade has replaced its file. */
static int spawn(const struct worker_job *job, int socket, pid_t *pid)
{
	char *arguments[] = { WORKER_NAME, (char *)job->name, NULL }, *environment[] = { NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;
	int err = ENOMEM;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigaddset(&signals, SIGALRM);
	posix_spawnattr_setsigdefault(&attributes, &signals);

	/* Standard error stays open for the dynamic linker's errors, until serve() closes it. */
	posix_spawn_file_actions_init(&actions);
	if (!posix_spawn_file_actions_adddup2(&actions, socket, WORKER_SOCKET) &&
	    !posix_spawn_file_actions_addclose(&actions, STDOUT_FILENO) &&
	    !posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1))
		err = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, arguments,
				  environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return -err;
}

static int start(struct worker *worker, const struct worker_job *job)
{
	int64_t now = clock_usec(CLOCK_MONOTONIC);
	int sockets[2], err;
	pid_t pid = 0;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return -errno;
	err = spawn(job, sockets[1], &pid);
	close(sockets[1]);
	if (err) {
		close(sockets[0]);
		return err;
	}
	*worker = (struct worker){ job, pid, sockets[0], now + seconds_of(job) * USEC_PER_SEC / 2 };
	return 0;
}

/* Returns why the worker had ended, if it had: the SIGKILL does not change an exit under way. */
static int reap(struct worker *worker)
{
	siginfo_t info = {};

	kill(worker->pid, SIGKILL);
	close(worker->socket);
	TEMP_FAILURE_RETRY(waitid(P_PID, worker->pid, &info, WEXITED));
	*worker = (struct worker){};
	if (info.si_code == CLD_EXITED)
		return -EIO;
	return info.si_status == SIGALRM ? -ETIMEDOUT : -EBADMSG;
}

void worker_stop(struct worker *worker)
{
	if (worker->pid)
		reap(worker);
}

/* Returns the index under which the worker finds @fd. */
static int add_fd(struct request *request, int *fds, int fd)
{
	if (fd < 0)
		return -1;
	fds[request->fd_count] = fd;
	return (int)request->fd_count++;
}

static void pack_target(const struct target *target, struct request *request, FILE *body, int *fds)
{
	request->memory = add_fd(request, fds, target->memory);
	request->root = add_fd(request, fds, target->root);
	request->object_count = target->object_count;
	request->mapping_count = target->maps.count;

	for (size_t i = 0; i < target->object_count; i++) {
		const struct object *object = &target->objects[i];
		struct sent_object sent = { object->code - target->maps.items,
					    add_fd(request, fds, object->fd) };

		fwrite(&sent, sizeof(sent), 1, body);
	}
	for (size_t i = 0; i < target->maps.count; i++) {
		struct mapping mapping = target->maps.items[i];
		const char *name = TAKE(mapping.name);

		fwrite(&mapping, sizeof(mapping), 1, body);
		if (name)
			fputs(name, body);
		fputc('\0', body);
	}
}

static bool receive_result(const struct worker *worker, char *result, size_t room)
{
	size_t size;

	if (!receive_all(worker->socket, &size, sizeof(size)))
		return false;
	if (worker->job->returns_text ? size >= room : size != room)
		return false;
	if (worker->job->returns_text)
		result[size] = '\0';
	return receive_all(worker->socket, result, size);
}

int worker_run(struct worker *worker, const struct worker_job *job, const struct target *target,
	       const void *input, size_t input_size, void *result, size_t result_size)
{
	struct request request = { .input_size = input_size, .result_size = result_size };
	__autofree int *fds = calloc(target->object_count + 2, sizeof(*fds));
	__autofree char *body = NULL;
	FILE *stream = fds ? open_memstream(&body, &request.body_size) : NULL;
	int err;

	if (!stream)
		return -ENOMEM;
	if (input_size)
		fwrite(input, input_size, 1, stream);
	pack_target(target, &request, stream, fds);
	err = ferror(stream);
	if (fclose(stream) || err)
		return -ENOMEM;

	if (!worker->pid || worker->job != job ||
	    clock_usec(CLOCK_MONOTONIC) > worker->reuse_until) {
		worker_stop(worker);
		err = start(worker, job);
		if (err)
			return err;
	}
	if (!send_all(worker->socket, &request, sizeof(request)) ||
	    !send_all(worker->socket, body, request.body_size) ||
	    !transfer_fds(worker->socket, fds, request.fd_count, true) ||
	    !receive_result(worker, result, result_size))
		return reap(worker);
	return 0;
}

int worker_call(const struct worker_job *job, const struct target *target, const void *input,
		size_t input_size, void *result, size_t result_size)
{
	__cleanup(worker_stop) struct worker worker = {};

	return worker_run(&worker, job, target, input, input_size, result, result_size);
}
