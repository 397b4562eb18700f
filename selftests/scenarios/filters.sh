# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# A program whose system-call filter could kill it for the heap's calls runs on unprotected.

test_covered_units_start_regardless() {
	make_unit killed 'ExecStart=sleep infinity' SystemCallFilter=~madvise
	make_unit usual 'ExecStart=sleep infinity' SystemCallFilter=@system-service MemoryDenyWriteExecute=yes
	configure <<<$'[Rule]\nUnit=killed\n[Rule]\nUnit=usual\n[Rule]\nUnit=later'
	systemctl start killed usual
	wait_for has_status "$(main_pid usual)" '.protected and .from_start'
	wait_for has_status "$(main_pid killed)" '(.protected | not) and (.reason | test("forbids madvise"))'
	expect_match "$(changes MTECTL_UNIT=killed.service)" 'left as it is: .* forbids madvise'
}

# under_filter FILTER COMMAND...
under_filter() {
	systemd-run --quiet --pipe --collect --unit=filtered -p "SystemCallFilter=$1" "${@:2}"
}

test_run_is_refused_under_a_filter() {
	expect_error 1 'filter in force here forbids pwrite64' under_filter '~pwrite64' mtectl run -- "$PROGRAMS/bug" none
	under_filter @system-service mtectl run -- "$PROGRAMS/bug" none
}
