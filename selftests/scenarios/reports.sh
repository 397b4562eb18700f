# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# One bug, one exact report.

# expect_report SUMMARY JQ-CONDITION RUN-ARGUMENT...
expect_report() {
	local fault
	run_program "$KILLED_BY_SIGSEGV" "${@:3}"
	fault=$(faults_of "$pid")
	expect_json "$fault" "$2"
	expect_equal "$(mtectl show "$(jq .id <<<"$fault")" | sed -n 1p)" "$1"
}

BOTH_STACKS='.free_stack[0].function == "drop_block" and .alloc_stack[0].function == "make_block"'
LIVE='.free_stack == [] and .alloc_stack[0].function == "make_block"'

test_use_after_free() {
	expect_report "use-after-free: read 24 bytes into a 96-byte block" "$BOTH_STACKS and
		.exe == \"$PROGRAMS/bug\" and .unit == \"vm-job.service\" and .tid == .pid and
		.host == \"guest\" and .mode == \"sync\" and (.time | test(\"^20.*Z$\")) and
		(.stack[:3] | map(.function)) == [\"touch\", \"use_after_free\", \"main\"] and
		(.stack[1] | (.file | endswith(\"bug.c\")) and .line > 0 and .offset > 0 and
			(.build_id | length) == 40)" bug use_after_free
}

test_every_size_of_block() {
	expect_report "use-after-free: read 24 bytes into a 5000-byte block" "$BOTH_STACKS" bug use_after_free 5000
	expect_report "use-after-free: read 24 bytes into a 1000000-byte block" "$BOTH_STACKS" bug use_after_free 1000000
	expect_report "buffer-overflow: write just past the end of a 96-byte block" "$LIVE" bug overflow
	expect_report "buffer-overflow: write 8 bytes past the end of a 5000-byte block" "$LIVE" bug overflow 5000
	expect_report "buffer-overflow: write just past the end of a 1048576-byte block" "$LIVE" bug overflow 1048576
	expect_report "buffer-underflow: read 1 byte before a 96-byte block" "$LIVE" bug underflow
	expect_report "buffer-underflow: read 1 byte before a 300000-byte block" "$LIVE" bug underflow 300000
}

test_slot_in_use_again() {
	expect_report "use-after-free: read 24 bytes into a 96-byte block" "$BOTH_STACKS" bug use_after_reuse
	expect_report "use-after-free: read 24 bytes into a block" .uncertain --no-stacks bug use_after_reuse
}

test_without_stacks() {
	expect_report "use-after-free: read 24 bytes into a 96-byte block" \
		'.free_stack == [] and .alloc_stack == [] and .stack != []' --no-stacks bug use_after_free
}

test_errors_that_the_heap_finds() {
	expect_report "double-free: free of a 96-byte block" "$BOTH_STACKS and
		.stack[0].function == \"drop_block\"" bug double_free
	expect_report "double-free: free of a 500000-byte block" "$BOTH_STACKS" bug double_free 500000
	expect_report "double-free: free of a 96-byte block" "$BOTH_STACKS" --mode async bug double_free
	expect_report "invalid-free: free 16 bytes into a 96-byte block" "$LIVE" bug inner_free
	expect_report "buffer-overflow: write just past the end of a 13-byte block" "$LIVE and
		.found_at_free" bug off_by_one 13
}

test_stripped_tag() {
	local fault
	run_program 0 bug stripped_tag
	fault=$(faults_of "$pid")
	expect_json "$fault" "$LIVE"
	expect_match "$(mtectl show "$(jq .id <<<"$fault")")" '^stripped-tag: read at the start of a 96-byte block'
}

test_caller_of_memcpy() {
	run_program "$KILLED_BY_SIGSEGV" bug copy_after_free
	expect_json "$(faults_of "$pid")" '(.stack[0].object | endswith("libc.so.6")) and
		(.stack[1:3] | map(.function)) == ["copy_after_free", "main"]'
}

test_threads_and_fibers() {
	expect_report "use-after-free: read at the start of a 96-byte block" \
		'.free_stack[1].function == "free_in_thread"' bug freed_by_other_thread
	expect_report "use-after-free: read 24 bytes into a 96-byte block" "$BOTH_STACKS and
		.alloc_stack[1].function == \"use_after_free\"" bug on_fiber
}

test_asynchronous_modes() {
	expect_report "unknown: an asynchronous tag fault, which has no address" '.mode == "async" and
		any(.stack[]; .function == "write_after_free")' --mode async bug write_after_free
	expect_report "unknown: an asynchronous tag fault, which has no address" '.mode == "asymm"' \
		--mode asymm bug write_after_free
	expect_report "use-after-free: read 24 bytes into a 96-byte block" '.mode == "asymm"' \
		--mode asymm bug use_after_free
}

test_program_with_a_handler() {
	run_program 0 bug handled 30
	expect_json "$(mtectl bugs --json --pid "$pid")" '.count == 30 and .cause == "use-after-free" and .hosts == 1'
}

test_fault_without_our_heap() {
	GLIBC_TUNABLES=glibc.mem.tagging=3 bug use_after_free &
	pid=$!
	expect_status "$KILLED_BY_SIGSEGV" wait "$pid"
	expect_json "$(faults_of "$pid")" '.cause == "unknown" and .stack[1].function == "use_after_free"'
}

test_correct_programs_are_left_alone() {
	local name
	for name in none own_guard_page kernel_overreads; do
		run_program 0 bug "$name"
		expect_equal "$(faults_of "$pid")" ""
	done
}

test_faults_in_system_calls() {
	run_program 0 bug read_past_end
	expect_json "$(faults_of "$pid")" '.cause == "buffer-overflow" and .syscall == "read" and
		.access == "write" and .block_size == 96 and any(.stack[]; .function == "read_past_end")'
	run_program 0 bug write_freed_to_file
	expect_json "$(faults_of "$pid")" ".cause == \"use-after-free\" and .syscall == \"write\" and $BOTH_STACKS"
	run_program 0 bug open_freed_path
	expect_json "$(faults_of "$pid")" '.cause == "use-after-free" and .syscall == "openat"'
}
