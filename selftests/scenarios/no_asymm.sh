# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# For a guest whose CPU has only the first version of MTE: --append id_aa64pfr1.mte=2.

test_a_mode_that_the_cpu_lacks_is_refused() {
	start bug --wait none
	expect_error 1 "no asymm mode" mtectl enable --pid "$pid" --mode asymm
	expect_json "$(status_of "$pid")" '.heap == "none"'
	expect_error 1 "no asymm mode" mtectl run --mode asymm -- true
	expect_match "$(mtectl doctor)" $'mode sync, async\n'
}
