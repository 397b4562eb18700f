// SPDX-License-Identifier: GPL-2.0-or-later
#include <microhttpd.h>
#include <string.h>

#include "config_values.h"
#include "daemon.h"
#include "timestamp.h"

#define MAX_CONNECTIONS 32
#define IDLE_SECONDS 10
/* Making the page walks page tables, and anyone who can connect may ask for it. */
#define FRESH_USEC (2 * USEC_PER_SEC)

struct metrics {
	struct daemon *daemon;
	struct sockaddr_storage address;
	struct MHD_Daemon *server;
	sd_event_source *io, *timer;
	char *page;
	int64_t page_time;
};

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned int status,
			       const char *text)
{
	struct MHD_Response *response = MHD_create_response_from_buffer_copy(strlen(text), text);
	enum MHD_Result result;

	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
				"text/plain; version=0.0.4; charset=utf-8");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *url,
				  const char *method, const char *version, const char *upload,
				  size_t *upload_size, void **state)
{
	struct metrics *metrics = data;
	size_t size;
	FILE *out;

	if (strcmp(url, "/metrics") != 0 ||
	    (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0))
		return respond(connection, MHD_HTTP_NOT_FOUND, "There is only GET /metrics.\n");
	if (!metrics->page || clock_usec(CLOCK_MONOTONIC) - metrics->page_time > FRESH_USEC) {
		free(TAKE(metrics->page));
		out = open_memstream(&metrics->page, &size);
		if (!out)
			return MHD_NO;
		metrics_write(metrics->daemon, out);
		fclose(out);
		metrics->page_time = clock_usec(CLOCK_MONOTONIC);
	}
	return metrics->page ? respond(connection, MHD_HTTP_OK, metrics->page) : MHD_NO;
}

static int on_timer(sd_event_source *source, uint64_t now, void *data)
{
	struct metrics *metrics = data;
	uint64_t milliseconds = 0;
	bool timed;

	MHD_run(metrics->server);
	timed = MHD_get_timeout64(metrics->server, &milliseconds) == MHD_YES;
	sd_event_source_set_time_relative(metrics->timer, milliseconds * 1000);
	return sd_event_source_set_enabled(metrics->timer, timed ? SD_EVENT_ONESHOT : SD_EVENT_OFF);
}

static int on_io(sd_event_source *source, int fd, uint32_t events, void *metrics)
{
	return on_timer(source, 0, metrics);
}

static void stop(struct metrics *metrics)
{
	if (!metrics)
		return;
	sd_event_source_disable_unref(metrics->io);
	sd_event_source_disable_unref(metrics->timer);
	if (metrics->server)
		MHD_stop_daemon(metrics->server);
	free(metrics->page);
	free(metrics);
}

DEFINE_CLEANUP(struct metrics *, stop)

static int start(struct metrics *metrics)
{
	sd_event *event = metrics->daemon->event;
	int err;

	metrics->server = MHD_start_daemon(
		MHD_USE_EPOLL | (metrics->address.ss_family == AF_INET6 ? MHD_USE_DUAL_STACK : 0),
		0, NULL, NULL, on_request, metrics, MHD_OPTION_SOCK_ADDR, &metrics->address,
		MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
		IDLE_SECONDS, MHD_OPTION_END);
	if (!metrics->server)
		return -errno ?: -EIO;
	err = sd_event_add_io(
		event, &metrics->io,
		MHD_get_daemon_info(metrics->server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, EPOLLIN,
		on_io, metrics);
	return err < 0 ? err :
			 sd_event_add_time_relative(event, &metrics->timer, CLOCK_MONOTONIC, 0, 1,
						    on_timer, metrics);
}

int metrics_listen(struct daemon *daemon, const struct sockaddr_storage *address,
		   struct failure *failure)
{
	__cleanup(stopp) struct metrics *metrics = NULL;
	int err = -ENOMEM;

	if (daemon->metrics &&
	    !strcmp(address_format(address).text, address_format(&daemon->metrics->address).text))
		return 0;
	stop(TAKE(daemon->metrics));
	if (address->ss_family == AF_UNSPEC)
		return 0;

	metrics = calloc(1, sizeof(*metrics));
	if (metrics) {
		metrics->daemon = daemon;
		metrics->address = *address;
		err = start(metrics);
	}
	if (err < 0)
		return fail(failure, err, "cannot serve metrics at %s: %m; change Metrics=",
			    address_format(address).text);
	daemon->metrics = TAKE(metrics);
	return 0;
}
