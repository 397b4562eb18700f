# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# libmtectl's mode calls on each backend, and mode changes under stress.
# The programs fault thousands of times, so the daemon is stopped for them.

is_patched() {
	[[ $(uname -r) == *-patched ]]
}

test_api_with_module() {
	stop_daemon
	if is_patched; then mode-api process; else mode-api device; fi
}

test_api_as_ordinary_user() {
	stop_daemon
	if is_patched; then as_user 1000 mode-api process; else as_user 1000 mode-api device; fi
}

test_api_without_module() {
	unload_module
	if is_patched; then mode-api process; else mode-api thread; fi
}

test_storm() {
	stop_daemon
	mode-storm 200
}

test_fault_source() {
	local source=kprobes backend=/dev/mtectl
	if is_patched; then source=tracepoint backend=process-wide; fi
	expect_match "$(mtectl doctor)" "library .*$backend"
	expect_equal "$(</sys/module/mtectl/parameters/fault_source)" "$source"
}
