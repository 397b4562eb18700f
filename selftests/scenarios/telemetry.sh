# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# The journal, watch and Prometheus.

METRICS=http://127.0.0.1:9748/metrics

test_journal() {
	local entries
	systemctl restart mtectld
	run_program 0 bug handled 1000
	# Stopping writes what was held back.
	systemctl restart mtectld
	journalctl --sync
	entries=$(journalctl -o json --all MESSAGE_ID=5f1c3b0e8a6d4c27b9e04d7a61c2f853 "MTECTL_PID=$pid" | jq -s .)
	expect_json "$entries" 'length == 6 and (map(.MTECTL_COUNT | tonumber) | add) == 1000 and
		(.[0] | .MTECTL_CAUSE == "use-after-free" and (.MTECTL_REPORT | fromjson.block_size) == 1000)'
	journalctl --update-catalog
	expect_match "$(journalctl -x "MTECTL_PID=$pid")" 'mtectl show 1-[0-9a-f]{12}'
}

is_waiting() {
	[[ $(</proc/"$1"/wchan) == *poll* ]]
}

test_watch() {
	local stuck
	mtectl watch --since now --json >stream &
	mtectl watch >text &
	stuck=$!
	wait_for is_waiting "$stuck"
	run_program "$KILLED_BY_SIGSEGV" bug overflow
	wait_for grep -q "\"pid\":$pid," stream

	kill -STOP "$stuck"
	systemctl restart mtectld
	run_program 0 bug handled 500
	expect_equal "$(count_of "$pid")" 500
	wait_for jq -se 'map(.count) | add == 501' stream
	kill -CONT "$stuck"
	wait_for grep -q "bug\[$pid\]  use-after-free: read at the start of a 500-byte block, in touch" text
}

test_metrics_are_off_unless_asked_for() {
	expect_status 7 curl -s $METRICS
	configure <<<$'[Daemon]\nMetrics=yes'
	expect_match "$(grep ':2614 .* 0A ' /proc/net/tcp)" ' 0100007F:2614 '
	expect_status 22 curl -sf "${METRICS%/*}/other"
}

test_labels_are_bounded_and_stay_text() {
	local total
	run_program "$KILLED_BY_SIGSEGV" bug overflow
	faults_of "$pid" | jq -c 'range(300) as $i | .uid = "many-\($i)" | .bug = "1-\($i)" | .unit = "a\"\\\n\($i)"' >many
	pause_daemon
	defer "systemctl stop mtectld.socket mtectld; rm /var/lib/mtectl/faults.db; systemctl start mtectld"
	mtectl import --db /var/lib/mtectl/faults.db many
	systemctl start mtectld
	configure <<<$'[Daemon]\nMetrics=yes'
	curl -sf $METRICS >page
	expect_equal "$(grep -c ^mtectl_faults_total page)" 201
	total=$(mtectl bugs --json | jq -s 'map(.count) | add')
	expect_equal "$(awk '/^mtectl_faults_total/ { sum += $NF } END { print sum }' page)" "$total"
	promtool check metrics <page
}

has_alert() {
	curl -sf 127.0.0.1:9090/api/v1/alerts | jq -e "any(.data.alerts[]; $1)" >/dev/null
}

test_prometheus_scrapes_and_fires() {
	local bug
	cat >prometheus.yml <<-EOF
		global: { scrape_interval: 3s, evaluation_interval: 1s }
		rule_files: [/usr/share/mtectl/mtectl.rules.yml]
		scrape_configs: [{ job_name: mtectl, static_configs: [{ targets: ["127.0.0.1:9748"] }] }]
	EOF
	prometheus --config.file=prometheus.yml --storage.tsdb.path=data --web.listen-address=127.0.0.1:9090 &
	start bug-static --wait none
	configure <<<$'[Daemon]\nMetrics=9748\n[Rule]\n'"Executable=$PROGRAMS/bug-static"
	mtectl run -- sleep infinity &
	run_program "$KILLED_BY_SIGSEGV" bug underflow
	bug=$(faults_of "$pid" | jq .bug)

	wait_for curl -sf 127.0.0.1:9090/-/ready
	wait_for has_alert ".labels.alertname == \"MtectlNewBug\" and .labels.bug == $bug and .state == \"firing\""
	wait_for has_alert '.labels.alertname == "MtectlUnitNotProtected" and .labels.unit == "vm-job.service"'
	curl -sf $METRICS >page
	grep -qx 'mtectl_protected_processes{unit="vm-job.service"} 1' page
	grep -q '^mtectl_tagged_bytes{unit="vm-job.service"} [1-9]' page
}
