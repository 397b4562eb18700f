// SPDX-License-Identifier: GPL-2.0-or-later
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "enforce/policy_manager.h"
#include "server/service.h"

static int start_loop(sd_event **event)
{
	int err = sd_event_default(event);

	if (err >= 0)
		err = sd_event_set_signal_exit(*event, true);
	return err < 0 ? err : sd_event_set_watchdog(*event, true);
}

static int on_hangup(sd_event_source *source, const struct signalfd_siginfo *signal, void *daemon)
{
	struct change_reason reason = { .why = "SIGHUP" };
	struct failure logged;

	snprintf(reason.who, sizeof(reason.who), "pid %u", signal->ssi_pid);
	if (!daemon_ready(daemon, &logged))
		policy_manager_reload(daemon, &reason, &logged);
	return 0;
}

static int serve(struct failure *failure)
{
	__cleanup(daemon_close) struct daemon daemon = {};
	int err = start_loop(&daemon.event);

	if (err >= 0)
		err = job_queues_new(daemon.event, &daemon.jobs);
	if (err < 0)
		return fail(failure, err, "cannot make the event loop: %m");
	if (mkdir(STATE_DIRECTORY, 0700) && errno != EEXIST)
		return fail(failure, -errno, "cannot make %s: %m; run mtectld as root",
			    STATE_DIRECTORY);
	daemon_open(&daemon);
	err = service_start(&daemon);
	if (err)
		return fail(failure, err, "cannot open the control socket: %m");

	/* Stored faults can be read, and the reason given, even where nothing can be protected. */
	err = daemon_ready(&daemon, failure);
	if (err) {
		log_error(err, "Not protecting anything yet: %s", failure->text);
		metrics_listen(&daemon, &daemon.policy.metrics, failure);
	}
	err = sd_event_add_signal(daemon.event, NULL, SIGHUP | SD_EVENT_SIGNAL_PROCMASK, on_hangup,
				  &daemon);
	if (err < 0)
		return fail(failure, err, "cannot handle signals: %m");

	sd_notify(false, "READY=1");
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
