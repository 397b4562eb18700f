// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/cleanup.h"
#include "base/host.h"
#include "daemon.h"
#include "enforce/policy_manager.h"
#include "kernel/cpu.h"

static void on_report(sd_json_variant *report, int64_t id, void *data)
{
	struct daemon *daemon = data;

	journal_add(&daemon->journal, report, id);
	waiters_wake(&daemon->waiters);
	policy_manager_note_fault(daemon, report);
}

void daemon_open(struct daemon *daemon)
{
	daemon->recorder = (struct recorder){ .retention = RETENTION_DEFAULT,
					      .listener = on_report,
					      .listener_data = daemon };
	daemon->journal.event = daemon->event;
	daemon->policy = POLICY_DEFAULT;
	policy_manager_restore(daemon);
}

static int explain_probes(int err, struct failure *failure)
{
	fail(failure, err,
	     "cannot load the BPF probes: %m; the kernel needs CONFIG_DEBUG_INFO_BTF and "
	     "/sys/fs/bpf mounted, and 'journalctl -u mtectld' says more");
	return -ENODEV;
}

int daemon_ready(struct daemon *daemon, struct failure *failure)
{
	int err;

	if (daemon->pipeline)
		return 0;
	err = host_check_mte(failure) ?: host_check_module(failure);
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
	/* This logs its own failure, and the daemon is of use regardless. */
	policy_manager_reload(daemon, &(struct change_reason){ "mtectld", "the daemon started" },
			      failure);
	return 0;
}

void daemon_close(struct daemon *daemon)
{
	struct failure ignored;

	clients_close(daemon->clients);
	fault_pipeline_stop(TAKE(daemon->pipeline));
	exec_watch_stop(daemon->exec_watch);
	metrics_listen(daemon, &(struct sockaddr_storage){}, &ignored);
	policy_free(&daemon->policy);
	capture_close(daemon->capture);
	module_disconnect(daemon->module);
	journal_close(&daemon->journal);
	recorder_close(&daemon->recorder);
	waiters_free(&daemon->waiters);
	job_queues_free(daemon->jobs);
	sd_event_unref(daemon->event);
}
