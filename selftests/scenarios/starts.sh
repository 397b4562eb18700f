# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154,SC2016
# Rules protect a process before its first allocation, and never keep it from starting.

# cover_copy PROGRAM: makes ./app, which an Executable= rule covers.
cover_copy() {
	cp "$1" app
	configure <<<$'[Daemon]\nMetrics=yes\n[Rule]\n'"Executable=$PWD/app"
}

metric() {
	curl -sf http://127.0.0.1:9748/metrics | awk -v name="$1" '$1 == name { print $2 }'
}

has_metric() {
	[[ $(metric "$1") == "$2" ]]
}

# It has only its two loops, so no scan is under way.
is_idle() {
	grep -qx $'Threads:\t2' "/proc/$1/status"
}

# expect_caught COMMAND...: it commits its bug at once, and becomes that process.
expect_caught() {
	"$@" use_after_free &
	pid=$!
	expect_status "$KILLED_BY_SIGSEGV" wait "$pid"
	expect_json "$(faults_of "$pid")" '.cause == "use-after-free" and .alloc_stack != []'
}

test_each_kind_of_rule() {
	local group=/sys/fs/cgroup/covered
	cp "$PROGRAMS/bug" app
	defer wait_for rmdir $group
	mkdir $group
	make_unit crasher "ExecStart=$PROGRAMS/bug use_after_free"
	configure <<-EOF
		[Rule]
		Executable=$PWD/app
		[Rule]
		CGroup=/covered
		[Rule]
		Unit=crasher
	EOF
	expect_caught ./app
	expect_caught sh -c 'echo $$ >"$0/cgroup.procs" && exec bug "$1"' $group
	expect_status 1 systemctl start --wait crasher
	expect_json "$(query faults --json --unit crasher | tail -n 1)" '.cause == "use-after-free"'

	start ./app --wait none
	has_status "$pid" '.protected and .from_start'
	expect_match "$(query status)" "$pid +app +vm-job.service +start +sync"
	expect_status 1 grep -qaE 'LD_PRELOAD|MTECTL' "/proc/$pid/environ"
}

test_container() {
	local before
	mkdir -p root/lib
	cp "$PROGRAMS/bug" root/app
	cp /usr/lib/aarch64-linux-gnu/{libc.so.6,ld-linux-aarch64.so.1} root/lib
	configure <<<$'[Rule]\n'"Executable=$PWD/root/app"
	before=$(last_fault)
	expect_status "$KILLED_BY_SIGSEGV" unshare --map-root-user --mount --net --pid --fork --root=root \
		/app use_after_free
	expect_json "$(faults_after "$before")" '.cause == "use-after-free"'
}

# As under "mtectl run", or in a service that was started with an old drop-in.
test_covered_and_preloaded() {
	cover_copy "$PROGRAMS/bug"
	expect_caught mtectl run -- ./app
	start mtectl run -- ./app --wait use_after_free
	has_status "$pid" .protected
	expect_json "$(query enable --json --audit --pid "$pid")" '.protected and .audit'
	expect_json "$(query disable --json --pid "$pid")" '.mode == "off"'
	finish 0
}

test_children_after_disable() {
	mkfifo /run/orders /run/results
	defer rm /run/orders /run/results
	printf '%s\n' 'while read -r _; do "$1" use_after_free >/dev/null; echo $?; done <>/run/orders >/run/results' >/run/parent.sh
	defer rm /run/parent.sh
	make_unit parent "ExecStart=sh /run/parent.sh $PROGRAMS/bug"
	defer mtectl disable --unit parent
	mtectl enable --unit parent
	systemctl start parent
	exec 7>/run/orders 8</run/results
	expect_equal "$(ask)" "$KILLED_BY_SIGSEGV"
	mtectl disable --unit parent
	expect_equal "$(ask)" 0
}

test_daemon_down() {
	cover_copy "$PROGRAMS/bug"
	pause_daemon
	start ./app --wait none
	systemctl start mtectld
	wait_for has_status "$pid" '.protected and (.from_start | not)'
	expect_match "$(query status)" "$pid +app +vm-job.service +attach +sync"
	expect_equal "$(metric 'mtectl_protected_processes{unit="vm-job.service"}')" 1
	expect_equal "$(metric 'mtectl_protected_from_start_processes{unit="vm-job.service"}')" 0
}

# The daemon hears only of the parent's exec, and by then there is a child.
test_child_of_a_late_process() {
	local daemon child
	cover_copy /usr/bin/bash
	daemon=$(daemon_pid)
	wait_for is_idle "$daemon"
	defer kill -CONT "$daemon"
	kill -STOP "$daemon"
	start ./app -c 'read -r <&0 & echo ready; wait'
	child=$(pgrep -P "$pid")
	kill -CONT "$daemon"
	wait_for has_status "$child" .protected
	finish 0
}

# How long the hold lasts is the module's test; here the program starts while the daemon cannot answer.
test_daemon_frozen() {
	local daemon missed
	cover_copy "$PROGRAMS/bug"
	daemon=$(daemon_pid) missed=$(metric mtectl_missed_events_total)
	defer kill -CONT "$daemon"
	kill -STOP "$daemon"
	start ./app --wait none
	kill -CONT "$daemon"
	wait_for has_status "$pid" '.protected and (.from_start | not)'
	wait_for has_metric mtectl_missed_events_total $((missed + 1))
}

# The module has one listener. A daemon that cannot be it is like one with an older module.
test_without_events() {
	local listener
	cover_copy "$PROGRAMS/bug"
	pause_daemon
	defer systemctl stop mtectld
	mtectld &
	listener=$!
	wait_for mtectl reload
	systemctl start mtectld
	kill -KILL "$listener"
	expect_status 137 wait "$listener"
	start ./app --wait none
	wait_for has_status "$pid" '.protected and (.from_start | not)'
}

test_refusals_are_listed_and_logged_once() {
	local first
	cover_copy "$PROGRAMS/bug-static"
	start ./app --wait none
	first=$pid
	for _ in 1 2 3 4 5; do
		./app none
	done
	expect_json "$(query status --json | jq "select(.pid == $first)")" \
		'(.protected | not) and (.reason | test("statically linked") and ([scan("[0-9]+")] - ["'"$first"'"] == []))'
	expect_equal "$(metric 'mtectl_unprotected_processes{unit="vm-job.service"}')" 1
	expect_equal "$(changes --since "@$(stat -c %Y app)" | grep -c '^app .* was left as it is')" 1
}

# On a slow machine some holds may run out. Then those processes are attached to instead.
test_many_at_once() {
	local pids=()
	cover_copy /usr/bin/sleep
	./app 0
	while ((${#pids[@]} < 100)); do
		./app infinity &
		pids+=($!)
	done
	wait_for has_metric 'mtectl_protected_processes{unit="vm-job.service"}' 100
	expect_json "$(metric 'mtectl_protected_from_start_processes{unit="vm-job.service"}')" '. > 0'
	expect_json "$(changes --since "@$(stat -c %Y app)" | grep -c '^app ')" '. < 5'
}

test_scheduling() {
	hold-units
}
