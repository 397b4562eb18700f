# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# The heap's units and detection, with the heap preloaded.

preloaded() {
	LD_PRELOAD="libmtectl-heap.so ${BEHIND:-}" MTECTL_HEAP=$1 "${@:2}"
}

test_default() {
	CK_EXCLUDE_TAGS="heap_jemalloc.c heap_model.c" preloaded sync heap-units
}

test_no_stacks_before_jemalloc() {
	BEHIND=$JEMALLOC CK_INCLUDE_TAGS="heap_interface.c heap_jemalloc.c heap_model.c" \
		preloaded no-stacks heap-units
}

test_replaced_operators() {
	preloaded sync own-new
}

test_model() {
	CK_INCLUDE_TAGS=heap_model.c preloaded sync heap-units
}

test_detection() {
	local bug
	stop_daemon
	for bug in past_end before_start in_last_granule after_shrink after_free after_reuse \
		double_free stale_free inner_free old_contents; do
		expect_equal "$bug $(preloaded sync detect $bug 12)" "$bug 100.0"
	done
	expect_match "$(preloaded no-stacks detect wild 40)" '^(89|9.)\.'
}

test_tags_start_at_random() {
	stop_daemon
	for _ in {1..12}; do
		preloaded sync bug show_tag | sed -n 1p
	done >tags
	(($(sort -u tags | wc -l) > 2))
}
