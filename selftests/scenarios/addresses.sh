# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Calls that do not take tagged pointers work on blocks. The cases are in programs/addresses.c.

both_ways() {
	local before
	before=$(last_fault)
	mtectl run -- addresses "$@" </dev/null
	start addresses "$@"
	mtectl enable --pid "$pid"
	finish 0
	expect_equal "$(faults_after "$before")" ""
}

test_mappings() {
	both_ways map_zeroes map_file map_within map_wrongly unmap remap attach_segment
}

test_userfaultfd() {
	both_ways user_faults write_faults
}

test_process_title() {
	both_ways set_title
}

test_fortified_longjmp() {
	both_ways jump_from_block
}
