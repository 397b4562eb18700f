# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# The arena that adapters share, and the reports on its objects. Its programs have the heap built in.

test_units() {
	MTECTL_HEAP=sync arena-units
}

# expect_report BUG SIZE HEADLINE [JQ-CONDITION]
expect_report() {
	local fault
	MTECTL_HEAP=${setting:-sync} arena-bug "$1" "$2" &
	pid=$!
	expect_status "$KILLED_BY_SIGSEGV" wait $pid
	fault=$(faults_of "$pid")
	expect_equal "$(mtectl show "$(jq .id <<<"$fault")" | sed -n 1p)" "$3"
	expect_json "$fault" ".allocator == \"test\" and ${4:-.alloc_stack[0].function == \"make_item\"}"
}

test_bounds() {
	local size item
	for size in 32 8000 200000; do
		item="a $size-byte test item in region 'rows'"
		expect_report past_end $size "buffer-overflow: read just past the end of $item"
		expect_report before_start $size "buffer-underflow: read 1 byte before $item"
	done
	expect_report into_neighbour 24 "buffer-overflow: read 20 bytes past the end of a 24-byte test item in region 'rows'"
	for size in 13 8001; do
		expect_report off_by_one $size "buffer-overflow: write just past the end of a $size-byte test item in region 'rows'"
	done
}

test_ended_objects() {
	local size item
	for size in 32 8000 200000; do
		item="a $size-byte test item in region 'rows'"
		expect_report after_free $size "use-after-free: read 8 bytes into $item" '.free_stack[0].function == "drop_item"'
		expect_report after_reset $size "use-after-free: read 8 bytes into $item, which was reset at end_rows"
		expect_report double_free $size "double-free: free of $item"
	done
	item="a 32-byte test item in region 'rows'"
	expect_report after_delete 32 "use-after-free: read 8 bytes into $item, which was reset at end_rows"
	expect_report after_move 32 "use-after-free: read 8 bytes into $item"
	expect_report inner_free 32 "invalid-free: free 16 bytes into $item"
	expect_report after_reuse 32 "use-after-free: read 8 bytes into a test item in region 'rows'" .uncertain
}

test_without_stacks() {
	setting=no-stacks expect_report past_end 8000 \
		"buffer-overflow: read just past the end of a 8000-byte test item in region 'rows'" '.alloc_stack == []'
}
