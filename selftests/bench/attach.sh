# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2119,SC2154
# guest: --icount
# What a running or starting process feels of mtectl.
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

# With one CPU that is never idle, the clock counts everybody's work, the daemon's and journald's too.
cost_of_starting() {
	local began=${EPOCHREALTIME/./}
	for _ in {1..100}; do
		"$1" --version >/dev/null
	done
	echo $(((${EPOCHREALTIME/./} - began) * 10))
}

row "a start, in $UNIT" "no rules" uncovered covered
# ls also loads PCRE2, which is patched.
for program in true ls; do
	cp /usr/bin/$program covered-$program
	cp /usr/bin/$program uncovered
	configure </dev/null
	./uncovered --version >/dev/null
	without_rules=$(cost_of_starting ./uncovered)
	configure <<<$'[Rule]\n'"Executable=$PWD/covered-$program"
	./covered-$program --version >/dev/null
	journalctl --sync
	covered=$(cost_of_starting ./covered-$program) uncovered=$(cost_of_starting ./uncovered)
	row $program "$without_rules" "$uncovered" "$covered"
	target "more $UNIT for a start of $program that a rule covers" $((covered - without_rules)) '<=' 5000000
	target "percent more for a start of $program that no rule covers" \
		"$(awk "BEGIN { printf \"%.1f\", ($uncovered / $without_rules - 1) * 100 }")" '<' 1
done
