# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Compares a server's answers without protection, under "run" and after "enable".

# shellcheck source=selftests/servers/lib.sh
. "$PROGRAMS/servers/lib.sh"

has_used() {
	(($(cpu_used) > $1))
}

# Children that are forked meanwhile inherit the protection, or are found by the next pass.
enable_all() {
	local member done=" " more=1
	while ((more)); do
		more=0
		for member in $pid $(members); do
			[[ $done != *" $member "* ]] || continue
			mtectl enable --pid "$member" >&2 || [[ ! -e /proc/$member/exe ]]
			done+="$member " more=1
		done
	done
}

# The second round is under way when the heap arrives.
work_while_attaching() {
	local before
	before=$(cpu_used)
	work 2 &
	until has_used $((before + 2000000)) || ! kill -0 $!; do :; done
	enable_all
	wait $!
}

expect_protected() {
	local all
	all=$(mtectl status --json | jq -s --argjson members "[$(members | paste -sd,)]" \
		'map(select(.pid | IN($members[])))')
	expect_json "$all" "all(.protected) and [$kept] - map(.pid) == []"
	(($(tagged_granules) > 1000)) || fail "only $(tagged_granules) granules have tags"
	expect_json "$(jq ".[] | select(.pid == $pid)" <<<"$all")" "$coverage"
}

# answers NAME usual|run|enable
answers() (
	begin_trial "$1" "$([[ $2 == run ]] && echo mtectl || echo usual)" 1
	kept=$pid
	work 1
	keep_client
	if [[ $2 == enable ]]; then work_while_attaching; else work 2; fi
	work 3
	keep_client
	verify
	[[ $2 == usual ]] || expect_protected >&2
)

# same_answers NAME LINES [CONDITION]: the last is on the status of its first process.
same_answers() {
	local how known coverage=${3:-.tagged_bytes > 0 and .carves == null}
	known=$(last_fault)
	answers "$1" usual >expected
	(($(wc -l <expected) >= $2)) || fail "too few answers: $(<expected)"
	for how in run enable; do
		answers "$1" $how >found
		diff expected found
	done
	expect_equal "$(faults_after "$known")" ""
}
