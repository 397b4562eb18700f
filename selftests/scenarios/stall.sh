# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# For a guest started with --icount, where these are exact counts and not timings.

test_attaching_stalls_under_5_million_instructions() {
	local megabytes longest
	for megabytes in 1 300; do
		start stall $megabytes
		ask >/dev/null
		mtectl enable --pid "$pid"
		longest=$(ask)
		echo "with $megabytes MB: $longest"
		((longest > 0 && longest < 5000000))
		finish 0
	done
}
