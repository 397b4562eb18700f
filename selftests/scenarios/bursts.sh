# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Many faults at one moment, and faults that the daemon cannot examine.

LARGE=1000000

# expect_all_diagnosed COUNT SIZE
expect_all_diagnosed() {
	local dropped
	empty_store
	dropped=$(backlog dropped)
	expect_json "$(mtectl run -- simultaneous "$1" "$2")" ".killed == $1"
	expect_equal "$(in_store "SELECT count(DISTINCT pid), head ->> 'cause', head ->> 'block_size',
		text LIKE '%use_with_the_others%free_stack%freed_block%'
		FROM faults JOIN stacks ON stacks.id = stacks GROUP BY 2, 3, 4")" "$1|use-after-free|$2|1"
	backlog_is dropped "$dropped"
}

# slow_down_daemon MILLISECONDS: each examination takes that much longer, until the test ends.
slow_down_daemon() {
	local daemon
	daemon=$(daemon_pid)
	strace -f -b execve -o /dev/null -e trace=pidfd_open -e "inject=pidfd_open:delay_exit=${1}ms" -p "$daemon" &
	wait_for grep -q 'TracerPid:.[1-9]' "/proc/$daemon/status"
}

test_small_blocks() {
	expect_all_diagnosed 150 64
}

test_large_blocks() {
	expect_all_diagnosed 150 $LARGE
}

# Examining these takes longer than one hold.
test_holds_wait_their_turn() {
	slow_down_daemon 1000
	expect_all_diagnosed 4 64
}

# Extended holds would last for 10 s.
test_audit_holds_are_never_extended() {
	empty_store
	slow_down_daemon 1000
	expect_json "$(mtectl run --audit -- simultaneous 10 64)" '.killed == 0 and .ms < 6000'
	kill %1
	expect_equal "$(in_store 'SELECT count(*) FROM faults')" 10
}

test_large_blocks_while_the_daemon_is_stopped() {
	local dropped
	empty_store
	dropped=$(backlog dropped)
	pause_daemon
	expect_json "$(LD_PRELOAD=libmtectl-heap.so simultaneous 3 $LARGE)" '.killed == 3'
	LD_PRELOAD=libmtectl-heap.so faulty own_pages 20
	LD_PRELOAD=libmtectl-heap.so bug own_guard_page
	systemctl start mtectld
	expect_equal "$(query faults --json | jq -sc 'map([.cause, .stack[1].function]) | [length, unique]')" \
		'[3,[["use-after-free","use_with_the_others"]]]'
	backlog_is dropped "$dropped"
}

# The file is replaced as a package manager would do it.
test_workers_outlive_the_daemons_file() {
	defer "mv /usr/sbin/mtectld.kept /usr/sbin/mtectld; systemctl restart mtectld"
	cp /usr/sbin/mtectld /usr/sbin/mtectld.kept
	rm /usr/sbin/mtectld
	cp /usr/bin/false /usr/sbin/mtectld
	expect_all_diagnosed 1 80
	wait_for eval '! pgrep -U 65533'
}
