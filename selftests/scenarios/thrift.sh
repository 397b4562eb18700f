# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# What the heap does with memory that is freed, untouched, advised or refused; see programs/thrift.c.

attach_to() {
	start thrift --wait "$1"
	mtectl enable --pid "$pid" >/dev/null
}

# passes CASE...: under "mtectl run" and attached, without a fault.
passes() {
	local name first
	first=$(last_fault)
	for name; do
		run_program 0 thrift "$name"
		attach_to "$name"
		finish 0
	done
	expect_equal "$(faults_after "$first")" ""
}

test_freed_memory_is_unmapped() {
	run_program 0 thrift unlimited
	run_program 0 thrift beside_holes
	attach_to address_limit
	finish 0
	passes realloc_at_limit all_locked
}

test_strict_overcommit() {
	defer sysctl -q "vm.overcommit_memory=$(sysctl -n vm.overcommit_memory)"
	sysctl -q vm.overcommit_memory=2
	run_program 0 thrift limited
}

test_use_of_unmapped_memory() {
	local bug='.cause == "use-after-free" and (.free_stack | length) > 0'
	run_program "$KILLED_BY_SIGSEGV" thrift use_unmapped_large
	expect_json "$(faults_of "$pid")" "$bug"
	attach_to use_unmapped_small
	finish "$KILLED_BY_SIGSEGV"
	expect_json "$(faults_of "$pid")" "$bug"
}

test_untouched_blocks_stay_absent() {
	local name
	for name in sparse_calloc sparse_mixed dense; do
		run_program 0 thrift $name
	done
	passes sparse
}

test_advice_ends_with_its_block() {
	passes advised locked discarded
}

test_fork_in_a_signal_handler() {
	run_program 0 thrift signal_fork
	attach_to signal_fork_with_threads
	finish 0
}

test_stripped_pointers() {
	run_program 0 thrift stripped_calls
	expect_equal "$(faults_of "$pid" | jq -r .cause)" stripped-tag
	unload_module
	run_program 0 thrift stripped_calls
	run_program "$KILLED_BY_SIGSEGV" thrift stripped_double_free
}

test_refused_memory_shows_in_status() {
	attach_to refused
	expect_equal "$(ask)" served
	expect_json "$(status_of "$pid")" '.protected'
	expect_equal "$(ask)" refused
	expect_json "$(status_of "$pid")" '(.protected | not) and (.reason | test("refused memory"))'
	expect_equal "$(ask)" served
	expect_json "$(status_of "$pid")" '.protected'
	finish 0
}

test_frees_in_a_sandbox() {
	attach_to sandboxed
	finish 0
}
