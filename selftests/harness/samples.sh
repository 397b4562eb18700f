# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Scenarios for "verdicts", where mtectl prints "problem" for doctor, nothing otherwise,
# and always fails. Each name says whether the harness must pass or fail the test.

test_fails_substitution() {
	expect_equal "$(mtectl faults --json)" ""
}

test_fails_query() {
	expect_equal "$(faults_of 1)" ""
}

test_fails_pipeline_in_substitution() {
	expect_equal "$(mtectl bugs --json | wc -l)" 0
}

test_fails_early_in_substitution() {
	expect_equal "$(mtectl reload; echo reloaded)" reloaded
}

test_fails_substitution_in_subshell() {
	(expect_equal "$(mtectl faults --json)" "") >output
}

test_fails_substitution_in_background() {
	expect_equal "$(mtectl faults --json)" "" &
	wait
}

test_fails_process_substitution() {
	cmp /dev/null <(mtectl export)
}

test_fails_query_in_condition() {
	[[ -z $(faults_of 1) ]] || fail "there are faults"
}

has_no_faults() {
	[[ -z $(faults_of 1) ]]
}

test_fails_query_in_wait() {
	wait_for has_no_faults
}

test_fails_wrong_status() {
	expect_match "$(expect_status 0 mtectl doctor)" problem
}

test_fails_deferred_wait() {
	defer wait_for mtectl status
}

test_fails_deferred_check() {
	defer expect_status 0 mtectl status
}

test_fails_despite_deferred_success() {
	defer true
	mtectl status
}

test_passes_right_status() {
	expect_match "$(expect_status 1 mtectl doctor)" problem
}

test_passes_handled_failure() {
	expect_equal "$(mtectl faults || echo failed)" failed
}

test_passes_awaited_job() {
	faults_of 1 &
	expect_status 1 wait $!
}

test_passes_failed_clean_up() {
	defer mtectl reload
	defer wait_for true
}

fails_only_once() {
	[[ -z $([[ -e tried ]] || { touch tried && faults_of 1; }) ]]
}

test_passes_wait_after_failed_query() {
	wait_for fails_only_once
}
