# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Nothing lost, nothing unbounded.

test_faults_while_the_daemon_is_stopped() {
	local crashed began
	start mtectl run -- faulty bursts 50
	pause_daemon
	ask
	LD_PRELOAD=libmtectl-heap.so bug copy_after_free &
	crashed=$!
	expect_status "$KILLED_BY_SIGSEGV" wait "$crashed"
	began=$(date +%s.%N)
	systemctl start mtectld

	expect_equal "$(count_of "$pid")" 50
	expect_json "$(faults_of "$crashed")" '.count == 1 and (.stack[0].object | endswith("libc.so.6")) and
		(.stack[1:3] | map(.function)) == ["copy_after_free", "main"] and .stack[1].line > 0'
	# The daemon's own probing of the CPU is no fault of anybody's.
	expect_equal "$(mtectl faults --json --since "$(date -d "@$began" +%FT%T.%N)")" ""
	ask
	expect_equal "$(count_of "$pid")" 100
	expect_json "$(faults_of "$pid" | tail -n 1)" '.cause == "use-after-free"'
}

test_nothing_is_held_without_a_daemon() {
	start mtectl run -- faulty bursts 1
	defer "systemctl start mtectld; rm /run/systemd/system/mtectld.service.d/*; systemctl daemon-reload"
	mkdir -p /run/systemd/system/mtectld.service.d
	printf '[Service]\nRestart=no\n' >/run/systemd/system/mtectld.service.d/test.conf
	systemctl daemon-reload
	systemctl kill --signal=KILL mtectld
	wait_for systemctl is-failed mtectld
	# A hold that nobody ends lasts three seconds.
	(($(ask) < 2900000000))
	expect_equal "$(count_of "$pid")" 1
}

# The daemon dies at its first, second... call of each of these, all through the life of a fault.
test_daemon_killed_at_any_moment() {
	local point daemon tracer faults=0
	for point in bpf:1 clone:1 clone:2 pwrite64:1 pwrite64:9 sendmsg:2 bpf:2 bpf:8; do
		start mtectl run -- faulty bursts 20
		systemctl restart mtectld
		daemon=$(daemon_pid)
		strace -o /dev/null -e "inject=${point%:*}:signal=KILL:when=${point#*:}" -p "$daemon" &
		tracer=$!
		wait_for grep -q 'TracerPid:.[1-9]' "/proc/$daemon/status"
		ask
		wait_for test ! -e "/proc/$tracer/fd/0"
		wait_for mtectl doctor
		expect_equal "$point $(count_of "$pid")" "$point 20"
		faults=$(faults_of "$pid" | jq -s 'map(select(.stack[1].function == "repeat") | .count) | add')
		expect_equal "$faults" 20
		finish 0
	done
}

test_storm() {
	local bugs
	run_program 0 faulty storm 100000
	bugs=$(mtectl bugs --json --pid "$pid" | jq -c '[.cause, .count]' | paste -sd' ')
	expect_equal "$bugs" '["use-after-free",100000] ["buffer-overflow",1]'
	expect_json "$(faults_of "$pid" | grep buffer-overflow)" '.block_size == 64 and
		.alloc_stack[0].function == "other_bug"'
	(($(faults_of "$pid" | wc -l) < 200))
	expect_match "$(mtectl doctor)" ' 0 were dropped'
}

test_own_page_faults_are_not_counted() {
	run_program 0 faulty own_pages 500
	expect_equal "$(faults_of "$pid")" ""
	systemctl restart mtectld
	expect_equal "$(faults_of "$pid")" ""
	expect_match "$(mtectl doctor)" ' 0 were dropped'
}

test_retention() {
	local first bug total
	run_program "$KILLED_BY_SIGSEGV" bug inner_free
	first=$(faults_of "$pid")
	bug=$(jq -r .bug <<<"$first")
	first=$(mtectl show --json "$bug" | jq -cS .)
	copy_into_store 2500 "$first"
	total=$(mtectl bugs --json)

	configure <<<$'[Daemon]\nStoreMaxSize=1M'
	expect_equal "$(mtectl show --json "$bug" | jq -cS .)" "$first"
	(($(sqlite3 "$STORE" 'SELECT page_count * page_size FROM pragma_page_count, pragma_page_size') <= 1048576))
	(($(sqlite3 "$STORE" 'SELECT count(*) FROM faults') > 500))

	configure <<<$'[Daemon]\nStoreMaxAge=1s'
	expect_equal "$(mtectl faults --json | grep "$bug" | jq -cS .)" "$first"
	expect_equal "$(mtectl bugs --json)" "$total"
}

test_full_disk() {
	local daemon
	pause_daemon
	defer "systemctl stop mtectld.socket mtectld; umount /var/lib/mtectl"
	mount -t tmpfs -o size=1M,mode=700 none /var/lib/mtectl
	systemctl start mtectld
	daemon=$(daemon_pid)
	start mtectl run -- faulty bursts 30
	expect_status 1 cp /dev/zero /var/lib/mtectl/filler

	ask
	expect_match "$(mtectl faults 2>&1)" '8 more faults are not stored yet$'
	journalctl --sync
	expect_match "$(journalctl -o cat "MTECTL_PID=$pid")" 'use-after-free .* could not be stored'
	rm /var/lib/mtectl/filler
	ask
	expect_equal "$(count_of "$pid")" 60
	expect_match "$(mtectl doctor)" ' 0 were dropped'
	expect_equal "$(daemon_pid)" "$daemon"
}

test_damaged_store() {
	local skip
	# First its header, then everything but that.
	for skip in 0 1; do
		pause_daemon
		dd if=/dev/zero bs=4096 count=14 | tr '\0' x | dd of="$STORE" bs=4096 seek=$skip conv=notrunc
		systemctl start mtectld
		run_program "$KILLED_BY_SIGSEGV" bug overflow
		expect_json "$(faults_of "$pid")" '.cause == "buffer-overflow"'
		rm "$STORE.damaged"
	done
}

test_store_of_a_newer_version_is_left_alone() {
	pause_daemon
	sqlite3 "$STORE" 'PRAGMA user_version = 2'
	systemctl start mtectld
	expect_error 1 "has format 2.*upgrade mtectl" mtectl faults
	sqlite3 "$STORE" 'PRAGMA user_version = 1'
	mtectl faults >/dev/null
}

# The bug in it recurs, and must still have its fingerprint.
test_store_of_format_1() {
	local bug=1-6dcdd8004fb2
	pause_daemon
	rm "$STORE"*
	sqlite3 "$STORE" <"$PROGRAMS/scenarios/store-format-1.sql"
	systemctl start mtectld
	expect_json "$(mtectl show --json $bug)" '.uid == "4b3c5784a966b4fb-1" and .cause == "use-after-free" and
		.time == "2027-01-02T10:36:34.199397Z" and .stack[1].line == 47 and .free_stack[0].function == "drop_block"'
	run_program "$KILLED_BY_SIGSEGV" bug use_after_free
	expect_json "$(mtectl bugs --json)" ".bug == \"$bug\" and .count == 2 and .hosts == 2"
}
