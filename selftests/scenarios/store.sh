# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# What can happen to the store under a running daemon, and to the clock.

# lock_store: until "finish 0".
lock_store() {
	start sh -c "{ echo '.timeout 10000'; echo \"BEGIN IMMEDIATE; SELECT 'ready';\"; cat; } | sqlite3 -bail $STORE"
}

crash() {
	expect_status "$KILLED_BY_SIGSEGV" mtectl run -- bug "$1"
}

causes() {
	query faults --json | jq -r .cause | paste -sd' '
}

expect_faults() {
	expect_equal "$(query faults --json | wc -l)" "$1"
}

# Two seconds after the last fault, the daemon has emptied its log into the file.
wait_until_store_is_whole() {
	wait_for test ! -s "$STORE-wal"
}

# More wait than keep their place in the kernel.
test_locked() {
	local dropped locker
	empty_store
	dropped=$(backlog dropped)
	lock_store
	locker=$pid
	mtectl run -- simultaneous 250 64
	run_program 0 faulty storm 20
	wait_for backlog_is foreign 259
	backlog_is dropped "$dropped"
	pid=$locker finish 0

	expect_equal "$(in_store "SELECT sum(count), sum(head ->> 'cause' = 'unknown') FROM faults")" '271|0'
	backlog_is dropped "$dropped"
}

test_locked_while_the_daemon_is_killed() {
	local locker
	empty_store
	lock_store
	locker=$pid
	run_program "$KILLED_BY_SIGSEGV" bug underflow
	wait_for backlog_is foreign 1
	systemctl kill --signal=KILL mtectld
	systemctl restart mtectld
	wait_for backlog_is foreign 1
	pid=$locker finish 0

	expect_json "$(query faults --json)" '.cause == "buffer-underflow" and .alloc_stack[0].function == "make_block"'
	journalctl --sync
	expect_equal "$(journalctl -o cat "MTECTL_PID=$pid" MTECTL_CAUSE=buffer-underflow | wc -l)" 1
}

# The later faults are only counted by the kernel, and need the report that the deleted store had.
test_deleted() {
	local last
	empty_store
	start mtectl run -- faulty bursts 30
	ask
	expect_equal "$(count_of "$pid")" 30
	last=$(last_fault)
	rm "$STORE"*
	ask
	finish 0
	crash overflow
	expect_equal "$(count_of "$pid")" 30
	expect_json "$(faults_after "$last" | jq -s .)" '(map(.count) | add) == 31'
	expect_equal "$(sqlite3 "$STORE" 'SELECT sum(count) FROM faults')" 31
}

# The daemon's log is not empty, and must go with the old file and not into the new.
test_replaced() {
	local before
	sqlite3 other.db <"$PROGRAMS/scenarios/store-format-1.sql"
	crash underflow
	before=$(query faults --json | wc -l)
	mv "$STORE" "$STORE.old"
	defer "rm $STORE.old*"
	cp other.db "$STORE"
	crash overflow
	expect_equal "$(causes)" "use-after-free buffer-overflow"
	expect_equal "$(sqlite3 "$STORE" 'PRAGMA integrity_check')" ok
	expect_equal "$(query faults --json --db "$STORE.old" | wc -l)" "$before"

	wait_until_store_is_whole
	cat other.db >"$STORE"
	crash underflow
	expect_equal "$(causes)" "use-after-free buffer-underflow"
	expect_equal "$(sqlite3 "$STORE" 'PRAGMA integrity_check')" ok
}

test_directory_deleted() {
	local daemon
	daemon=$(daemon_pid)
	query faults >/dev/null
	rm -r "${STORE%/*}"
	crash overflow
	wait_for eval "systemctl is-active mtectld && ((\$(daemon_pid) != $daemon))"
	expect_equal "$(causes)" buffer-overflow
}

# set_clock DAYS: moves it by that much. Bash measures wait_for's time by it too.
set_clock() {
	date -s "$1 days" >/dev/null
	days_ahead=$((days_ahead + $1))
}

restore_clock() {
	set_clock $((-days_ahead))
}

# A reload applies the limits at once. A bug's first fault would be spared in any case.
test_clock_jumps() {
	local forget
	days_ahead=0
	defer restore_clock
	empty_store
	crash double_free
	crash double_free
	expect_faults 2

	set_clock 400
	mtectl reload
	crash double_free
	expect_faults 3

	set_clock -800
	crash double_free
	crash double_free
	expect_faults 5
	pause_daemon
	set_clock 1200
	systemctl start mtectld
	expect_faults 5

	# As after a reboot, and as in a store of a version that kept no record of the clock.
	for forget in 'UPDATE clocks SET uptime = uptime + 1e12' 'DROP TABLE clocks'; do
		pause_daemon
		[[ $forget != DROP* ]] || sqlite3 "$STORE" "UPDATE faults SET time = $(date +%s%6N)"
		sqlite3 "$STORE" "$forget"
		set_clock 400
		systemctl start mtectld
		expect_faults 5
	done

	# Time that really passes still counts.
	configure <<<$'[Daemon]\nStoreMaxAge=1s'
	wait_for eval "mtectl reload && ((\$(query faults --json | wc -l) == 1))"
}
