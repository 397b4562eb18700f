# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Correct programs that the module helps to live with tags, and real bugs that look like them.

# expect_outcome STATUS CAUSES RUN-ARGUMENT...
expect_outcome() {
	local faults
	run_program "$1" "${@:3}" >output
	faults=$(faults_of "$pid")
	expect_equal "$(jq -r .cause <<<"$faults" | paste -sd' ')" "$2"
}

test_stripped_pointers() {
	local mode
	for mode in sync asymm; do
		start mtectl run --mode $mode -- unusual strip
		# Its next access is a write, which would kill in asymm mode.
		mtectl enable --mode $mode --pid "$pid"
		expect_json "$(status_of "$pid")" '(.protected | not) and .mode == "off"'
		expect_match "$(mtectl status --pid "$pid")" 'strips the tags'
		finish 0
		expect_json "$(faults_of "$pid")" ".cause == \"stripped-tag\" and .block_size == 96 and .mode == \"$mode\""
	done
	expect_outcome 0 stripped-tag unusual strip_in_system_call
}

test_stripped_pointers_without_the_daemon() {
	start mtectl run -- bug --wait stripped_tag
	pause_daemon
	finish 0
	systemctl start mtectld
	expect_json "$(faults_of "$pid")" '.cause == "stripped-tag"'
}

test_crash_handler() {
	# The handler returns, and the same access faults again.
	expect_outcome "$KILLED_BY_SIGSEGV" "use-after-free use-after-free" unusual crash_then_strip
	expect_equal "$(<output)" handled
	expect_outcome "$KILLED_BY_SIGSEGV" unknown --mode async unusual crash_then_strip
	expect_equal "$(<output)" handled
}

test_redis_crash_handler() {
	mtectl run -- redis-server --port 6381 --save '' --loadmodule /usr/lib/aarch64-linux-gnu/mtectl/planted.so >log &
	pid=$!
	wait_for redis-cli -p 6381 ping
	redis-cli -p 6381 planted.greet world || true
	expect_status "$KILLED_BY_SIGSEGV" wait "$pid"
	expect_match "$(<log)" 'Fast memory test PASSED.*REDIS BUG REPORT END'
	expect_json "$(faults_of "$pid")" '.cause == "use-after-free"'
}

test_discarded_pages() {
	local known name
	known=$(last_fault)
	for name in discard discard_last_page discard_read_only discard_for_kernel discard_by_ring \
		discard_among_threads move_pages; do
		run_program 0 unusual $name
	done
	run_program 0 --mode async unusual discard
	run_program 0 --mode async unusual discard_and_read
	run_program 0 --mode asymm unusual discard
	expect_equal "$(last_fault)" "$known"
}

test_bugs_on_discarded_pages() {
	expect_outcome "$KILLED_BY_SIGSEGV" buffer-overflow unusual discard_then_overflow
	expect_outcome "$KILLED_BY_SIGSEGV" buffer-overflow unusual discard_then_write_canary
	expect_outcome "$KILLED_BY_SIGSEGV" use-after-free unusual free_then_discard
	expect_outcome "$KILLED_BY_SIGSEGV" use-after-free unusual reuse_then_discard
}

test_write_barrier() {
	expect_outcome 0 "" unusual write_barrier
}

test_system_call_on_freed_large_block() {
	run_program 0 unusual free_large_then_read
	expect_json "$(faults_of "$pid")" '.cause == "use-after-free" and .syscall == "read" and .access == "write"'
}

test_audit_pause_ends_while_suspended() {
	expect_outcome 0 "buffer-underflow buffer-overflow" --audit unusual suspend_then_overflow
}
