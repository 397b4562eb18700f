// SPDX-License-Identifier: GPL-2.0-or-later
/* The daemon's wiring: makes its parts, connects them, and runs the loop. */
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/host.h"
#include "export/journal.h"
#include "export/metrics_server.h"
#include "kernel/cpu.h"
#include "server/service.h"

struct daemon {
	sd_event *event;
	struct job_queues *jobs;
	struct recorder recorder;
	struct journal journal;
	struct policy_manager *policy;
	struct metrics_sources sources;
	struct metrics_server *metrics;
	struct service *service;
	/* These are set once the host is able; see connect_kernel(). */
	struct module *module;
	struct capture *capture;
	struct fault_pipeline *pipeline;
	unsigned int modes;
};

static void on_report(sd_json_variant *report, int64_t id, void *data)
{
	struct daemon *daemon = data;

	journal_add(&daemon->journal, report, id);
	if (daemon->policy)
		policy_manager_note_fault(daemon->policy, report);
}

static void on_stored(void *data)
{
	struct daemon *daemon = data;

	if (daemon->service)
		service_wake_waiters(daemon->service);
}

static int prepare_policy(const struct policy *policy, void *data, struct failure *failure)
{
	struct daemon *daemon = data;

	return metrics_server_move(&daemon->metrics, &policy->metrics, daemon->event, daemon->jobs,
				   &daemon->sources, failure);
}

static void commit_policy(const struct policy *policy, void *data)
{
	struct daemon *daemon = data;

	recorder_set_retention(&daemon->recorder, policy->retention);
}

/* Services are ordered after mtectld, so it is ready only once their starts are covered. */
static void on_started(const struct change_result *result, void *data)
{
	sd_notify(false, "READY=1");
}

static int explain_probes(int err, struct failure *failure)
{
	fail(failure, err,
	     "cannot load the BPF probes: %m; the kernel needs CONFIG_DEBUG_INFO_BTF and "
	     "/sys/fs/bpf mounted, and 'journalctl -u mtectld' says more");
	return -ENODEV;
}

/* Is called again for each request until it succeeds, so that a module loaded later is noticed. */
static int connect_kernel(struct daemon *daemon, struct failure *failure)
{
	const struct change_request start = { CHANGE_START, DAEMON_REASON("the daemon started"),
					      .done = on_started };
	int err;

	if (daemon->pipeline)
		return 0;
	err = host_check_mte(failure);
	if (err)
		return err;
	err = host_check_module(failure);
	if (err)
		return err;

	module_disconnect(TAKE(daemon->module));
	err = module_connect(&daemon->module);
	if (err)
		return fail(failure, -ENODEV,
			    "cannot reach the kernel module; run 'modprobe mtectl'");

	err = daemon->capture ? 0 : capture_open(&daemon->capture);
	if (err)
		return explain_probes(err, failure);
	daemon->modes = cpu_probe_modes(&daemon->capture->state->ignored_process);
	if (!(daemon->modes & 1U << MTECTL_CHECK_SYNC))
		return fail(failure, -ENODEV,
			    "a deliberate tag fault was not caught; check that mtectld "
			    "runs as root and that MTE is on in the firmware");

	err = fault_pipeline_start(daemon->event, daemon->jobs, daemon->module, daemon->capture,
				   &daemon->recorder, &daemon->pipeline);
	if (err)
		return explain_probes(err, failure);
	policy_manager_set_modes(daemon->policy, daemon->modes);
	return policy_manager_submit(daemon->policy, &start, failure);
}

static int get_modes(void *data, unsigned int *modes, struct failure *failure)
{
	struct daemon *daemon = data;
	int err = connect_kernel(daemon, failure);

	*modes = err ? 0 : daemon->modes;
	return err;
}

static int on_hangup(sd_event_source *source, const struct signalfd_siginfo *signal, void *data)
{
	struct change_request request = { CHANGE_RELOAD, .reason.why = "SIGHUP" };
	struct daemon *daemon = data;
	struct failure failure;
	int err = connect_kernel(daemon, &failure);

	snprintf(request.reason.who, sizeof(request.reason.who), "pid %u", signal->ssi_pid);
	if (!err)
		err = policy_manager_submit(daemon->policy, &request, &failure);
	if (err)
		log_error(err, "Cannot reload: %s", failure.text);
	return 0;
}

static int open_loop(struct daemon *daemon)
{
	int err = sd_event_default(&daemon->event);

	if (err >= 0)
		err = sd_event_set_signal_exit(daemon->event, true);
	if (err >= 0)
		err = sd_event_set_watchdog(daemon->event, true);
	if (err >= 0)
		err = sd_event_add_signal(daemon->event, NULL, SIGHUP | SD_EVENT_SIGNAL_PROCMASK,
					  on_hangup, daemon);
	if (err < 0)
		return err;
	return job_queues_new(daemon->event, &daemon->jobs);
}

static int daemon_open(struct daemon *daemon, struct failure *failure)
{
	const struct policy_listener listener = { prepare_policy, commit_policy, daemon };
	struct service_backend backend;
	int err = open_loop(daemon);

	if (err)
		return fail(failure, err, "cannot make the event loop: %m");
	if (mkdir(STATE_DIRECTORY, 0700) && errno != EEXIST)
		return fail(failure, -errno, "cannot make %s: %m; run mtectld as root",
			    STATE_DIRECTORY);

	daemon->journal.event = daemon->event;
	daemon->recorder = (struct recorder){ .listener = on_report,
					      .on_stored = on_stored,
					      .listener_data = daemon };
	err = policy_manager_new(daemon->jobs, listener, &daemon->policy);
	if (err)
		return fail(failure, err, "cannot take up the policy: %m");
	daemon->sources =
		(struct metrics_sources){ &daemon->recorder, daemon->policy, &daemon->pipeline };

	backend = (struct service_backend){ daemon->jobs,      &daemon->recorder, daemon->policy,
					    &daemon->pipeline, get_modes,	  daemon };
	err = service_start(daemon->event, &backend, &daemon->service);
	return err ? fail(failure, err, "cannot open the control socket: %m") : 0;
}

/* The last faults can still move a rule to sync mode, so the pipeline stops first. */
static void daemon_close(struct daemon *daemon)
{
	fault_pipeline_stop(TAKE(daemon->pipeline));
	policy_manager_free(TAKE(daemon->policy));
	service_stop(TAKE(daemon->service));
	metrics_server_stop(daemon->metrics);
	capture_close(daemon->capture);
	module_disconnect(daemon->module);
	recorder_close(&daemon->recorder);
	journal_close(&daemon->journal);
	job_queues_free(daemon->jobs);
	sd_event_unref(daemon->event);
}

static int serve(struct failure *failure)
{
	__cleanup(daemon_close) struct daemon daemon = {};
	int err = daemon_open(&daemon, failure);

	if (err)
		return err;
	/* Stored faults can be read, and the reason given, even where nothing can be protected. */
	err = connect_kernel(&daemon, failure);
	if (err) {
		log_error(err, "Not protecting anything yet: %s", failure->text);
		sd_notify(false, "READY=1");
	}
	err = sd_event_loop(daemon.event);
	sd_notify(false, "STOPPING=1");
	return err < 0 ? fail(failure, err, "the event loop failed: %m") : 0;
}

int main(int argc, char **argv)
{
	struct failure failure;
	int err;

	if (argc == 2 && !strcmp(argv[1], "--version")) {
		puts("mtectld " VERSION);
		return EXIT_SUCCESS;
	}
	if (argc > 1) {
		fputs("mtectld takes no arguments; start it with 'systemctl start mtectld'\n",
		      stderr);
		return 2;
	}

	signal(SIGPIPE, SIG_IGN);
	err = serve(&failure);
	if (err)
		log_error(err, "%s", failure.text);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
