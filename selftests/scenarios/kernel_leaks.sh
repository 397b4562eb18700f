# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For the kasan kernel, after other scenarios.

KMEMLEAK=/sys/kernel/debug/kmemleak

# kmemleak reports an object once it is 5 s old, and unchanged between two scans.
test_nothing_has_leaked() {
	local old_enough
	grep -q ' kasan_report$' /proc/kallsyms
	[[ -e $KMEMLEAK ]] || mount -t debugfs none ${KMEMLEAK%/*}
	# With the module in place first, so that its functions are named.
	old_enough=$((SECONDS + 7))
	wait_for eval "echo scan >$KMEMLEAK && ((SECONDS > $old_enough))"
	echo scan >$KMEMLEAK
	expect_equal "$(<$KMEMLEAK)" ""
	unload_module
	echo scan >$KMEMLEAK
	echo scan >$KMEMLEAK
	expect_equal "$(<$KMEMLEAK)" ""
}
