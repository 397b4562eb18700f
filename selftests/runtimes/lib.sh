# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# For the scenarios that drive loader.c.

RUNTIMES=$PROGRAMS/runtimes

# start_loader run|enable [OPTION...]
start_loader() {
	if [[ $1 == run ]]; then
		start mtectl run "${@:2}" -- "$RUNTIMES/loader" 2>errors
	else
		start "$RUNTIMES/loader" 2>errors
		mtectl enable "${@:2}" --pid "$pid"
	fi
}

# The loader has freed its block. It is said to be protected, and is.
expect_use_after_free() {
	expect_json "$(status_of "$pid")" .protected
	proceed touch it
	finish "$KILLED_BY_SIGSEGV"
	expect_json "$(faults_of "$pid")" '.cause == "use-after-free"'
}
