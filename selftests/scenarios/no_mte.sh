# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# For a guest started with --no-mte.

test_commands_explain() {
	expect_error 1 "no memory tagging" mtectl enable --pid 1
	expect_error 1 "no memory tagging" mtectl run -- true
	expect_match "$(expect_status 1 mtectl doctor)" 'problem +cpu'
	expect_equal "$(mtectl faults)" "No faults."
}

test_heap_runs_untagged_and_says_so_once() {
	start env LD_PRELOAD="libmtectl-heap.so $JEMALLOC" sh -c 'bug none >/dev/null; busy' 2>errors
	expect_equal "$(ask)" untagged
	finish 0
	expect_equal "$(<errors)" "mtectl: running untagged: this CPU or kernel has no memory tagging"
}
