// SPDX-License-Identifier: GPL-2.0-or-later
/* A scrape is suspended while a job makes the page, which then serves all scrapes for a moment. */
#include <dlfcn.h>
#include <microhttpd.h>
#include <string.h>

#include "base/timestamp.h"
#include "export/metrics_server.h"
#include "policy/config_values.h"

#define MAX_CONNECTIONS 32
#define IDLE_SECONDS 10
/* Making the page walks page tables, and anyone who can connect may ask for it. */
#define FRESH_USEC (2 * USEC_PER_SEC)

/* The library is loaded on demand. With GnuTLS, it would double the cost of starting a worker. */
#define HTTP_LIBRARY "libmicrohttpd.so.12"
#define POINTER_TO(name) __typeof__(&(name)) name
#define LOOK_UP(name) (mhd.name = look_up(library, #name, &missing))

static struct {
	POINTER_TO(MHD_add_response_header);
	POINTER_TO(MHD_create_response_from_buffer_copy);
	POINTER_TO(MHD_destroy_response);
	POINTER_TO(MHD_get_daemon_info);
	POINTER_TO(MHD_get_timeout64);
	POINTER_TO(MHD_queue_response);
	POINTER_TO(MHD_resume_connection);
	POINTER_TO(MHD_run);
	POINTER_TO(MHD_start_daemon);
	POINTER_TO(MHD_stop_daemon);
	POINTER_TO(MHD_suspend_connection);
} mhd;

struct metrics_server {
	struct job_queues *jobs;
	const struct metrics_sources *sources;
	struct sockaddr_storage address;
	struct MHD_Daemon *http;
	sd_event_source *io, *timer;
	char *page;
	int64_t page_time;
	struct draft *draft;
	struct MHD_Connection *waiting[MAX_CONNECTIONS];
	size_t waiting_count;
};

/* A page that is being made. */
struct draft {
	struct job job;
	struct metrics_server *metrics; /* NULL once that has stopped */
	FILE *out;
	char *text;
	size_t size;
};

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned int status,
			       const char *text)
{
	struct MHD_Response *response =
		mhd.MHD_create_response_from_buffer_copy(strlen(text), text);
	enum MHD_Result result;

	if (!response)
		return MHD_NO;
	mhd.MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
				    "text/plain; version=0.0.4; charset=utf-8");
	result = mhd.MHD_queue_response(connection, status, response);
	mhd.MHD_destroy_response(response);
	return result;
}

static int on_timer(sd_event_source *source, uint64_t now, void *data);

static void resume_all(struct metrics_server *metrics)
{
	while (metrics->waiting_count)
		mhd.MHD_resume_connection(metrics->waiting[--metrics->waiting_count]);
}

static void draft_free(struct draft *draft)
{
	fclosep(&draft->out);
	free(draft->text);
	free(draft);
}

DEFINE_CLEANUP(struct draft *, draft_free)

static void take_census(void *data)
{
	struct draft *draft = data;

	metrics_write_processes(draft->out);
}

static void publish(void *data)
{
	__cleanup(draft_freep) struct draft *draft = data;
	struct metrics_server *metrics = draft->metrics;

	if (!metrics)
		return;
	fclose(TAKE(draft->out));
	free(metrics->page);
	metrics->page = TAKE(draft->text);
	metrics->page_time = clock_usec(CLOCK_MONOTONIC);
	metrics->draft = NULL;
	resume_all(metrics);
	on_timer(NULL, 0, metrics);
}

static bool start_draft(struct metrics_server *metrics)
{
	__cleanup(draft_freep) struct draft *draft = calloc(1, sizeof(*draft));

	if (!draft)
		return false;
	draft->job = (struct job){ JOB_CENSUS, 0, take_census, publish, .data = draft };
	draft->metrics = metrics;
	draft->out = open_memstream(&draft->text, &draft->size);
	if (!draft->out)
		return false;
	metrics_write(metrics->sources, draft->out);
	if (job_add(metrics->jobs, &draft->job))
		return false;
	metrics->draft = TAKE(draft);
	return true;
}

/* Called again for a connection that has waited, with @state set. */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *url,
				  const char *method, const char *version, const char *upload,
				  size_t *upload_size, void **state)
{
	struct metrics_server *metrics = data;

	if (strcmp(url, "/metrics") != 0 ||
	    (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0))
		return respond(connection, MHD_HTTP_NOT_FOUND, "There is only GET /metrics.\n");
	if (metrics->page &&
	    (*state || clock_usec(CLOCK_MONOTONIC) - metrics->page_time <= FRESH_USEC))
		return respond(connection, MHD_HTTP_OK, metrics->page);
	if (metrics->waiting_count == MAX_CONNECTIONS || (!metrics->draft && !start_draft(metrics)))
		return MHD_NO;
	*state = metrics;
	metrics->waiting[metrics->waiting_count++] = connection;
	mhd.MHD_suspend_connection(connection);
	return MHD_YES;
}

static int on_timer(sd_event_source *source, uint64_t now, void *data)
{
	struct metrics_server *metrics = data;
	uint64_t milliseconds = 0;
	bool timed;

	mhd.MHD_run(metrics->http);
	timed = mhd.MHD_get_timeout64(metrics->http, &milliseconds) == MHD_YES;
	sd_event_source_set_time_relative(metrics->timer, milliseconds * 1000);
	return sd_event_source_set_enabled(metrics->timer, timed ? SD_EVENT_ONESHOT : SD_EVENT_OFF);
}

static int on_io(sd_event_source *source, int fd, uint32_t events, void *metrics)
{
	return on_timer(source, 0, metrics);
}

void metrics_server_stop(struct metrics_server *metrics)
{
	if (!metrics)
		return;
	sd_event_source_disable_unref(metrics->io);
	sd_event_source_disable_unref(metrics->timer);
	if (metrics->draft)
		metrics->draft->metrics = NULL;
	resume_all(metrics);
	if (metrics->http)
		mhd.MHD_stop_daemon(metrics->http);
	free(metrics->page);
	free(metrics);
}

DEFINE_CLEANUP(struct metrics_server *, metrics_server_stop)

static void *look_up(void *library, const char *name, int *missing)
{
	void *function = dlsym(library, name);

	*missing += !function;
	return function;
}

static int load_library(struct failure *failure)
{
	void *library = dlopen(HTTP_LIBRARY, RTLD_NOW);
	int missing = 0;

	if (!library)
		return fail(failure, -ELIBACC, "cannot serve metrics: %s; install libmicrohttpd",
			    dlerror());
	LOOK_UP(MHD_add_response_header);
	LOOK_UP(MHD_create_response_from_buffer_copy);
	LOOK_UP(MHD_destroy_response);
	LOOK_UP(MHD_get_daemon_info);
	LOOK_UP(MHD_get_timeout64);
	LOOK_UP(MHD_queue_response);
	LOOK_UP(MHD_resume_connection);
	LOOK_UP(MHD_run);
	LOOK_UP(MHD_start_daemon);
	LOOK_UP(MHD_stop_daemon);
	LOOK_UP(MHD_suspend_connection);
	if (missing)
		return fail(failure, -ELIBBAD, "cannot serve metrics: %s is too old; upgrade it",
			    HTTP_LIBRARY);
	return 0;
}

static int start(struct metrics_server *metrics, sd_event *event)
{
	int err;

	metrics->http = mhd.MHD_start_daemon(
		MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME |
			(metrics->address.ss_family == AF_INET6 ? MHD_USE_DUAL_STACK : 0),
		0, NULL, NULL, on_request, metrics, MHD_OPTION_SOCK_ADDR, &metrics->address,
		MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
		IDLE_SECONDS, MHD_OPTION_END);
	if (!metrics->http)
		return errno ? -errno : -EIO;
	err = sd_event_add_io(
		event, &metrics->io,
		mhd.MHD_get_daemon_info(metrics->http, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, EPOLLIN,
		on_io, metrics);
	if (err < 0)
		return err;
	return sd_event_add_time_relative(event, &metrics->timer, CLOCK_MONOTONIC, 0, 1, on_timer,
					  metrics);
}

int metrics_server_move(struct metrics_server **server, const struct sockaddr_storage *address,
			sd_event *event, struct job_queues *jobs,
			const struct metrics_sources *sources, struct failure *failure)
{
	__cleanup(metrics_server_stopp) struct metrics_server *metrics = NULL;
	int err;

	if (*server &&
	    !strcmp(address_format(address).text, address_format(&(*server)->address).text))
		return 0;
	metrics_server_stop(TAKE(*server));
	if (address->ss_family == AF_UNSPEC)
		return 0;

	err = load_library(failure);
	if (err)
		return err;
	metrics = malloc(sizeof(*metrics));
	if (!metrics)
		return fail(failure, -ENOMEM, "%m");
	*metrics = (struct metrics_server){ jobs, sources, .address = *address };
	err = start(metrics, event);
	if (err < 0)
		return fail(failure, err, "cannot serve metrics at %s: %m; change Metrics=",
			    address_format(address).text);
	*server = TAKE(metrics);
	return 0;
}
