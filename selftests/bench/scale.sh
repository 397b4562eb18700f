# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2119,SC2154
# guest: --icount
# Whether ten times the processes, threads or rules cost no more than ten times as much.
# shellcheck source=selftests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

declare -A cost

# measure JOB SIZE COMMAND...
measure() {
	local began=${EPOCHREALTIME/./}
	"${@:3}" >/dev/null
	cost[$1,$2]=$(((${EPOCHREALTIME/./} - began) / 1000))
}

# compare SMALL LARGE JOB...: a fifth is allowed for the kernel's own trees and tables.
compare() {
	local job
	row "millions of $UNIT" "$1" "$2"
	for job in "${@:3}"; do
		row "$job" "${cost[$job,$1]}" "${cost[$job,$2]}"
	done
	for job in "${@:3}"; do
		target "growth in the cost of $job, over that of the job" \
			"$(awk "BEGIN { printf \"%.2f\", ${cost[$job,$2]} / ${cost[$job,$1]} * $1 / $2 }")" '<=' 1.2
	done
}

has_no_crowd() {
	! pgrep -x crowd >/dev/null
}

configure <<<$'[Daemon]\nMetrics=yes'
for count in 1000 10000; do
	start mtectl run -- crowd processes $count
	measure "listing processes" $count sh -c 'mtectl status --json >listed'
	expect_equal "$(wc -l <listed)" $count
	measure "a page of metrics" $count curl -sf -o page http://127.0.0.1:9748/metrics
	grep -q "^mtectl_protected_processes.* $count$" page
	measure "a rule for them all" $count configure <<<$'[Daemon]\nMetrics=yes\n[Rule]\nAudit=yes\n'"Executable=$PROGRAMS/crowd"
	expect_json "$(status_of "$(pgrep -nx crowd)")" .audit
	finish 0
	wait_for has_no_crowd
	configure <<<$'[Daemon]\nMetrics=yes'
done
compare 1000 10000 "listing processes" "a page of metrics" "a rule for them all"

# The first attach and the first report load what later ones reuse.
for count in 1 410 4096; do
	start crowd threads $count
	measure attaching $count mtectl enable --audit --pid "$pid"
	measure "a fault and its hold" $count ask
	expect_json "$(faults_of "$pid")" '.cause == "use-after-free"'
	measure disabling $count mtectl disable --pid "$pid"
	expect_json "$(status_of "$pid")" ".threads == $count"
	finish 0
done
compare 410 4096 attaching "a fault and its hold" disabling

for count in 100 1000; do
	measure "loading rules" $count configure < <(seq -f $'[Rule]\nCGroup=/%g' $count)
done
compare 100 1000 "loading rules"
