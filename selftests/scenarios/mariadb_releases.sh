# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# The adapter for MariaDB, on each release's build and under its own tests. See pools/long.

# shellcheck source=selftests/pools/lib.sh
. "$PROGRAMS/pools/lib.sh"

is_covered() {
	query status --json | jq -se 'any(.protected and .from_start and (.adapters | index("MariaDB")))' >/dev/null
}

# run_main_suite COUNT: the first so many of mariadb-tests.txt that the release has. In audit mode
# one run shows every fault.
run_main_suite() {
	local known tests
	known=$(last_fault)
	configure <<-EOF
		[Rule]
		Executable=$release/usr/sbin/mariadbd
		Audit=yes
	EOF
	cd "$release"/usr/share/m*/m*-test || return
	mapfile -t tests < <(sed '/^#/d; s/ /\n/g' "$PROGRAMS/pools/mariadb-tests.txt" | while read -r name; do
		[[ ! -e main/$name.test ]] || echo "main.$name"
	done | sed -n "1,$1p")
	defer rm -rf /srv/mtr
	perl mysql-test-run.pl --vardir=/srv/mtr --force --max-test-fail=0 --retry=0 --nocheck-testcases --noreorder \
		--testcase-timeout=60 --suite-timeout=600 --mysqld=--bind-address=127.0.0.1 "${tests[@]}" >"$OLDPWD/log" 2>&1 &
	pid=$!
	cd "$OLDPWD" || return
	WAIT_SECONDS=600 wait_for is_covered
	wait "$pid" || fail "$(grep -A20 -F '[ fail ]' log || tail -n 30 log)"
	expect_equal "$(faults_after "$known")" ""
	(($(grep -cF '[ pass ]' log) >= ${#tests[@]} * 9 / 10)) || fail "too many were skipped: $(<log)"
}

check_release() {
	use_release "$1"
	use_mariadb
	check_build mariadbd
	run_main_suite "$2"
}

test_debian_11() {
	check_release bullseye 30
}

test_debian_12() {
	check_release bookworm 30
}

test_debian_13() {
	check_release trixie 1000
}
