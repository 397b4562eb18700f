# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# The service, its socket, and what each user sees.

SOCKET=/run/mtectl/io.mtectl

test_service_properties() {
	expect_equal "$(systemctl show -P Type mtectld)" notify
	expect_match "$(systemctl show -P WatchdogTimestampMonotonic mtectld)" '^[1-9]'
	systemctl stop mtectld
	mtectl status
	systemctl is-active mtectld
}

# boot_wants: the units that the generator would add to the next boot.
boot_wants() {
	local output
	output=$(mktemp -d)
	/usr/lib/systemd/system-generators/mtectl-generator "$output"
	find "$output" -type l -printf '%P'
}

test_rules_bring_the_daemon_into_the_boot() {
	expect_equal "$(boot_wants)" ""
	mtectl enable --unit redis-server
	expect_equal "$(boot_wants)" basic.target.wants/mtectld.service
	mtectl disable --unit redis-server
	expect_equal "$(boot_wants)" ""
	defer rm /etc/mtectl/mtectld.conf.d/unread.conf
	printf '\xef\xbb\xbf[ rule ]\r\nUnit=db\r\n' >/etc/mtectl/mtectld.conf.d/unread.conf
	expect_equal "$(boot_wants)" basic.target.wants/mtectld.service
}

test_varlink() {
	expect_match "$(varlinkctl introspect $SOCKET io.mtectl)" 'method Enable\('
	start bug --wait none
	expect_json "$(varlinkctl call $SOCKET io.mtectl.Enable "{\"pid\": $pid, \"mode\": \"async\"}")" \
		'.status | .protected and .mode == "async"'
	expect_status 1 varlinkctl call $SOCKET io.mtectl.Enable '{"pid": true}'
	expect_status 1 varlinkctl call $SOCKET io.mtectl.Enable "{\"pid\": $pid, \"mode\": \"fast\"}"
	expect_status 1 varlinkctl call $SOCKET io.mtectl.Enable "{\"pid\": $pid, \"audit\": 1}"
	expect_json "$(status_of "$pid")" '.mode == "async"'
	expect_match "$(mtectl)" "$pid +bug .* async .* protected"
	finish 0
}

test_users_see_their_own_and_change_nothing() {
	local id
	start setpriv --reuid=1000 --regid=1000 --clear-groups mtectl run -- bug --wait overflow
	expect_json "$(as_user 1000 mtectl status --json)" ".pid == $pid and .protected"
	expect_equal "$(as_user 1001 mtectl status --json)" ""
	expect_error 1 "permission denied" as_user 1001 mtectl status --pid "$pid"
	expect_error 1 "permission denied" as_user 1000 mtectl disable --pid "$pid"
	expect_error 1 "permission denied" as_user 1000 mtectl enable --audit --pid "$pid"
	finish "$KILLED_BY_SIGSEGV"

	id=$(faults_of "$pid" | jq .id)
	expect_json "$(as_user 1000 mtectl faults --json)" ".id == $id"
	expect_equal "$(as_user 1001 mtectl faults --json)$(as_user 1001 mtectl bugs --json)" ""
	expect_error 1 "no fault or bug" as_user 1001 mtectl show "$id"
	expect_status 1 as_user 1000 cat /var/lib/mtectl/faults.db
}

test_faults_survive_restarts() {
	local before
	run_program "$KILLED_BY_SIGSEGV" bug underflow
	before=$(mtectl faults --json)
	systemctl kill --signal=KILL mtectld
	systemctl restart mtectld
	expect_equal "$(mtectl faults --json)" "$before"
	expect_match "$(sqlite3 /var/lib/mtectl/faults.db 'pragma user_version')" '^[1-9]$'
}

test_filters() {
	run_program "$KILLED_BY_SIGSEGV" bug underflow
	expect_json "$(mtectl faults --json --pid "$pid" --since -10min --until now --unit vm-job)" ".pid == $pid"
	expect_equal "$(mtectl faults --json --pid "$pid" --until '1h ago')" ""
	expect_equal "$(mtectl faults --json --pid "$pid" --since 2999-01-01)" ""
	expect_equal "$(mtectl faults --pid "$pid" --unit other)" "No faults."
}

# The process is held only so long, and its faulting stack is known all the same.
test_stuck_daemon() {
	local daemon
	daemon=$(daemon_pid)
	defer kill -CONT "$daemon"
	kill -STOP "$daemon"
	LD_PRELOAD=libmtectl-heap.so bug overflow &
	pid=$!
	expect_status "$KILLED_BY_SIGSEGV" wait "$pid"
	kill -CONT "$daemon"
	expect_json "$(faults_of "$pid")" '.stack[0] | .function == "overflow" and (.build_id | length) == 40'
}

test_names_stay_text() {
	local name=$'b\e[31m\n%s"\xff'
	cp "$PROGRAMS/bug" "$name"
	start mtectl run -- "./$name" --wait overflow
	mtectl status >output
	mtectl enable --pid "$pid" >>output
	finish "$KILLED_BY_SIGSEGV"
	mtectl faults --pid "$pid" >>output
	mtectl show "$(faults_of "$pid" | jq .id)" >>output
	(($(grep -cF 'b\x1b[31m\x0a%s"\xff' output) >= 4))
	expect_equal "$(LC_ALL=C grep -c '[^ -~]' output || true)" 0
	expect_json "$(faults_of "$pid")" '.name == "b\u001b[31m\n%s\"\\xff"'
}
