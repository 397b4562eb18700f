// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * sd-varlink keeps no room for root, serves everyone at one priority, and parses requests of up to
 * 16 MiB. So connections are accepted here, and it reads them through a pipe.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>

#include "api/interface.h"
#include "base/cleanup.h"
#include "server/clients.h"

/* Root's clients are served first, then faults, then other users' clients. */
#define PRIORITY_ROOT (SD_EVENT_PRIORITY_NORMAL - 1)
#define PRIORITY_USERS (SD_EVENT_PRIORITY_NORMAL + 1)

#define REFUSAL(text) \
	"{\"error\":\"" INTERFACE ".Failed\",\"parameters\":{\"message\":\"" text "\"}}"
#define TOO_LONG \
	REFUSAL("the request is longer than " STRINGIFY(MAX_REQUEST_KIB) " KiB; shorten it")
#define TOO_MANY REFUSAL("mtectld has too many connections; close some, such as 'mtectl watch'")

struct client {
	LIST_ENTRY(client) entry;
	uid_t uid;
	sd_varlink *link;
	sd_event_source *source;
	int socket, pipe;
	size_t request_size; /* so far */
	bool is_waiting;
};

struct clients {
	LIST_HEAD(, client) list;
	sd_varlink_server *server;
	sd_event_source *source;
	int socket;
};

DEFINE_CLEANUP(struct clients *, clients_close)

static void refuse(int socket, const char *refusal)
{
	send(socket, refusal, strlen(refusal) + 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void stop_reading(struct client *client)
{
	client->source = sd_event_source_disable_unref(client->source);
	closep(&client->socket);
	closep(&client->pipe);
}

/* A NUL ends each request. */
static bool is_too_long(struct client *client, const char *bytes, size_t size)
{
	const char *last = memrchr(bytes, '\0', size);

	client->request_size += strnlen(bytes, size);
	if (client->request_size > MAX_REQUEST_KIB * 1024UL)
		return true;
	if (last)
		client->request_size = bytes + size - last - 1;
	return false;
}

/* The pipe is full only if the client sends far ahead of its answers. */
static bool pass_on(struct client *client, const char *bytes, ssize_t size)
{
	if (!is_too_long(client, bytes, size))
		return write(client->pipe, bytes, size) == size;
	refuse(client->socket, TOO_LONG);
	return false;
}

static int on_bytes(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct client *client = data;
	char bytes[PIPE_BUF];
	ssize_t size = recv(fd, bytes, sizeof(bytes), MSG_DONTWAIT);

	/* Root's change is made even if it hangs up. Other users only ask, so their requests are dropped. */
	if ((client->uid && events & EPOLLHUP) || (size > 0 && !pass_on(client, bytes, size)))
		sd_varlink_close(client->link);
	else if (!size || (size < 0 && errno != EAGAIN))
		stop_reading(client);
	return 0;
}

static bool has_room(const struct clients *clients, uid_t uid)
{
	size_t own = 0, of_users = 0;

	for (const struct client *client = LIST_FIRST(&clients->list); client;
	     client = LIST_NEXT(client, entry)) {
		own += client->uid == uid;
		of_users += client->uid != 0;
	}
	return uid ? own < MAX_CLIENTS_OF_USER && of_users < MAX_CLIENTS_OF_ALL_USERS :
		     own < MAX_CLIENTS_OF_ROOT;
}

static void add_client(struct clients *clients, int socket, const struct ucred *peer)
{
	sd_event *event = sd_event_source_get_event(clients->source);
	int64_t priority = peer->uid ? PRIORITY_USERS : PRIORITY_ROOT;
	struct client *client = calloc(1, sizeof(*client));
	int ends[2] = { -1, -1 };

	if (!client || pipe2(ends, O_CLOEXEC | O_NONBLOCK) ||
	    sd_varlink_server_add_connection_pair(clients->server, ends[0], socket, peer,
						  &client->link) < 0) {
		closep(&ends[0]);
		closep(&ends[1]);
		close(socket);
		free(client);
		return;
	}
	client->uid = peer->uid;
	client->pipe = ends[1];
	/* epoll takes each descriptor once, and the link has this one. */
	client->socket = fcntl(socket, F_DUPFD_CLOEXEC, 0);
	LIST_INSERT_HEAD(&clients->list, client, entry);
	if (sd_varlink_attach_event(client->link, event, priority) < 0 ||
	    sd_event_add_io(event, &client->source, client->socket, EPOLLIN, on_bytes, client) <
		    0 ||
	    sd_event_source_set_priority(client->source, priority) < 0)
		sd_varlink_close(client->link);
}

/* Takes the whole queue, since root may be last in it. */
static int on_connection(sd_event_source *source, int fd, uint32_t events, void *clients)
{
	for (int i = 0; i < SOMAXCONN; i++) {
		int socket = accept4(fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
		struct ucred peer;

		if (socket < 0)
			break;
		if (!getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer,
				&(socklen_t){ sizeof(peer) }) &&
		    has_room(clients, peer.uid)) {
			add_client(clients, socket, &peer);
		} else {
			refuse(socket, TOO_MANY);
			close(socket);
		}
	}
	return 0;
}

/* Started by hand, the daemon has to make the socket itself. */
static int open_socket(int *fd)
{
	const struct sockaddr_un address = { AF_UNIX, SOCKET_PATH };

	if (sd_listen_fds(false) > 0) {
		*fd = SD_LISTEN_FDS_START;
		return fcntl(*fd, F_SETFL, O_NONBLOCK) ? -errno : 0;
	}
	mkdir("/run/mtectl", 0755);
	unlink(SOCKET_PATH);
	*fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (*fd < 0 || bind(*fd, (const struct sockaddr *)&address, sizeof(address)) ||
	    chmod(SOCKET_PATH, 0666) || listen(*fd, SOMAXCONN))
		return -errno;
	return 0;
}

int clients_listen(sd_event *event, sd_varlink_server *server, struct clients **clients)
{
	__cleanup(clients_closep) struct clients *made = calloc(1, sizeof(*made));
	int err;

	if (!made)
		return -ENOMEM;
	made->server = sd_varlink_server_ref(server);
	err = open_socket(&made->socket);
	if (err)
		return err;
	err = sd_event_add_io(event, &made->source, made->socket, EPOLLIN, on_connection, made);
	if (err < 0)
		return err;
	*clients = TAKE(made);
	return 0;
}

static struct client *find_client(const struct clients *clients, const sd_varlink *link)
{
	struct client *client = LIST_FIRST(&clients->list);

	while (client->link != link)
		client = LIST_NEXT(client, entry);
	return client;
}

void clients_add_waiter(struct clients *clients, sd_varlink *link)
{
	find_client(clients, link)->is_waiting = true;
}

void clients_wake(struct clients *clients)
{
	for (struct client *client = LIST_FIRST(&clients->list); client;
	     client = LIST_NEXT(client, entry)) {
		if (client->is_waiting)
			sd_varlink_reply(client->link, NULL);
		client->is_waiting = false;
	}
}

void clients_forget(struct clients *clients, sd_varlink *link)
{
	struct client *client = find_client(clients, link);

	LIST_REMOVE(client, entry);
	stop_reading(client);
	free(client);
}

void clients_close(struct clients *clients)
{
	if (!clients)
		return;
	while (!LIST_EMPTY(&clients->list))
		sd_varlink_close(LIST_FIRST(&clients->list)->link);
	sd_event_source_disable_unref(clients->source);
	sd_varlink_server_unref(clients->server);
	closep(&clients->socket);
	free(clients);
}
