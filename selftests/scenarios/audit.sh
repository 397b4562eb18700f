# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# With --audit a fault is recorded, and the program carries on.

# expect_survival OUTPUT CAUSES RUN-ARGUMENT...
expect_survival() {
	run_program 0 --audit "${@:3}" >output
	expect_equal "$(paste -sd' ' output)" "$1"
	expect_equal "$(faults_of "$pid" | jq -r 'select(.audit) | .cause' | paste -sd' ')" "$2"
}

test_accesses_go_through() {
	expect_survival survived use-after-free bug use_after_free
	expect_survival survived use-after-free bug use_after_free 500000
	expect_survival survived buffer-overflow bug overflow
	expect_survival survived unknown --mode async bug write_after_free
}

test_freed_blocks_keep_their_contents() {
	expect_survival "kept survived" use-after-free bug freed_contents
	expect_survival "kept survived" use-after-free bug freed_contents 100000
	expect_survival "kept survived" use-after-free bug freed_contents 131100
}

test_bad_frees_are_ignored() {
	expect_survival survived double-free bug double_free
	expect_survival survived invalid-free bug inner_free
	expect_survival survived buffer-overflow bug off_by_one 13
	expect_survival survived double-free --mode async bug double_free
}

test_system_calls_succeed() {
	expect_survival "complete survived" buffer-overflow bug read_past_end
	expect_survival "complete survived" use-after-free bug write_freed_to_file
	expect_survival "complete survived" use-after-free bug open_freed_path
}

test_checks_resume() {
	expect_survival survived "use-after-free buffer-overflow" bug two_bugs
	expect_survival survived "use-after-free buffer-overflow" bug two_bugs_around_signal
	expect_survival survived "unknown unknown" --mode async bug two_bugs
}

test_fork_inherits() {
	expect_survival survived use-after-free bug two_bugs_around_fork
	expect_json "$(mtectl faults --json | tail -n 1)" ".pid > $pid and .audit and .cause == \"buffer-overflow\""
}

test_switching_while_running() {
	start bug --wait on_request
	mtectl enable --pid "$pid"
	expect_json "$(mtectl enable --json --audit --pid "$pid")" .audit
	expect_equal "$(ask)" survived
	expect_json "$(mtectl enable --json --pid "$pid")" '.audit | not'
	mtectl enable --audit --pid "$pid"
	expect_equal "$(ask)" survived
	mtectl enable --pid "$pid"
	proceed
	finish "$KILLED_BY_SIGSEGV"
	expect_equal "$(faults_of "$pid" | jq .audit | paste -sd' ')" "true true false"
}

test_without_daemon_or_module() {
	start mtectl run --audit -- bug --wait on_request
	stop_daemon
	expect_equal "$(ask)" survived
	unload_module
	expect_equal "$(ask)" survived
	systemctl start mtectld
	expect_equal "$(ask)" survived
	expect_json "$(status_of "$pid")" '.mode == "off" and (.protected | not)'
	finish 0

	start mtectl run --audit -- bug --wait double_free
	unload_module
	expect_equal "$(ask)" survived
	finish 0
}

test_correct_programs_stay_correct() {
	CK_INCLUDE_TAGS=heap_model.c mtectl run --audit -- heap-units
}
