# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154

test_every_thread_changes_mode() {
	local mode
	start self_tagged
	expect_equal "$(ask)" off
	for mode in sync async asymm off asymm sync off async sync; do
		expect_json "$(mtectl enable --json --pid "$pid" --mode $mode)" ".mode == \"$mode\" and .heap == \"own\""
		expect_equal "$(ask)" $mode
	done
	expect_equal "$(grep -c mtectl "/proc/$pid/maps" || true)" "$(grep -c "$PROGRAMS" "/proc/$pid/maps")"
	mtectl disable --pid "$pid"
	expect_equal "$(ask)" off
	finish 0
}

test_process_events() {
	pause_daemon
	event-units
}

test_tracepoint() {
	local tracing=/sys/kernel/tracing line tags
	defer "echo 0 >$tracing/events/mtectl/enable"
	echo 1 >$tracing/events/mtectl/mtectl_fault/enable
	run_program "$KILLED_BY_SIGSEGV" bug overflow
	line=$(grep "bug-$pid " $tracing/trace)
	expect_match "$line" 'kind=sync access=write address=0x[0-9a-f]+ pc=0x[0-9a-f]+ pointer_tag=(.) tags=(.*)'
	read -ra tags <<<"${BASH_REMATCH[2]}"
	expect_equal "${tags[23]}" "0${BASH_REMATCH[1]}"
	[[ ${tags[24]} != "${tags[23]}" ]]
}

# Faults in audit and enforcing mode, and clones, go on all the while.
test_unloading_under_load() {
	local auditor loop
	mtectl run --audit -- bash -c 'while :; do bug two_bugs >/dev/null 2>&1 || touch killed; done' &
	loop=$!
	start mtectl run -- busy
	stop_daemon
	LD_PRELOAD=libmtectl-heap.so bug handled 10000000 7>&- &
	for _ in {1..8}; do
		yes | LD_PRELOAD=libmtectl-heap.so MTECTL_HEAP=audit bug on_request >/dev/null &
		auditor=$!
		wait_for grep -q ' mt ' "/proc/$auditor/smaps"
		wait_for rmmod mtectl
		modprobe mtectl
		kill "$auditor"
		expect_status 143 wait "$auditor"
	done
	kill "$loop"
	[[ ! -e killed ]]
	expect_equal "$(ask)" tagged
	finish 0
}
