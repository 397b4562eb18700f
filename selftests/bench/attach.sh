# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2119,SC2154
# guest: --icount
# What a running process feels of mtectl.
# shellcheck source=selftests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

for megabytes in 1 100 1000; do
	start stall $megabytes
	ask >/dev/null
	mtectl enable --pid "$pid" >/dev/null
	target "longest stall in $UNIT while attaching, with a heap of $megabytes MB" "$(ask)" '<=' 5000000
	finish 0
done

for mode in sync async; do
	correct=$(mtectl run --audit --mode $mode -- spin live)
	buggy=$(mtectl run --audit --mode $mode -- spin freed)
	target "percent that a bug in a hot loop costs in $mode audit mode" \
		"$(awk "BEGIN { printf \"%.1f\", ($buggy / $correct - 1) * 100 }")" '<' 10
done
