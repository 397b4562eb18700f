# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# The chunks of PostgreSQL's memory contexts. Needs --root servers.
# servers:postgresql compares a workload's answers, and long-postgresql has the other versions.

version=17 extension=$PROGRAMS/servers/postgresql-bugs.so
# shellcheck source=selftests/servers/lib.sh
. "$PROGRAMS/servers/lib.sh"
# shellcheck source=selftests/servers/postgresql-bugs.sh
. "$SERVERS/postgresql-bugs.sh"

sql() {
	psql -qAt "$@"
}

has_restarted() {
	grep -q 'all server processes terminated; reinitializing' server.log
}

test_running_server() (
	begin_trial postgresql usual 1
	postmaster=$pid
	expect_same_behaviour
	expect_every_bug
)

test_from_the_start() (
	local known fault
	known=$(last_fault)
	begin_trial postgresql mtectl 1
	create_plant
	expect_status 2 sql -c "SELECT plant('after_reset', 'AllocSet', 24)"
	wait_for has_restarted
	fault=$(faults_after "$known")
	expect_equal "$(mtectl show "$(jq .id <<<"$fault")" | sed -n 1p)" \
		"use-after-free: read at the start of a 24-byte palloc chunk in context 'Rows', which was reset at end_rows"
)

test_heap_only() (
	local known
	known=$(last_fault)
	begin_trial postgresql usual 1
	mtectl enable --heap-only --pid "$pid"
	expect_json "$(status_of "$pid")" '.protected and (.carves | test("contexts"))'
	create_plant
	expect_equal "$(sql -c "SELECT plant('after_free', 'AllocSet', 24)")" "done"
	expect_equal "$(faults_after "$known")" ""
)
