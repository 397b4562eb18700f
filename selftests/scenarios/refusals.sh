# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Each gives one line with the cause, and changes nothing.

# expect_refusal REGEX: the started program is refused, and then runs on as it was.
expect_refusal() {
	local before
	before=$(<"/proc/$pid/maps")
	expect_error 1 "$1" mtectl enable --pid "$pid"
	expect_equal "$(<"/proc/$pid/maps")" "$before"
	expect_json "$(status_of "$pid")" '.mode == "off" and (.protected | not)'
	expect_equal "$(ask)" survived
}

test_usage() {
	expect_error 2 "unknown command 'frob'" mtectl frob
	expect_error 2 "unknown option '--frob'" mtectl status --frob
	expect_error 2 "--pid N" mtectl enable
	expect_error 2 "a value must follow '--pid'" mtectl enable --pid
	expect_error 2 "not a pid" mtectl enable --pid 12x
	expect_error 2 "not a pid" mtectl enable --pid 0
	expect_error 2 "not a mode" mtectl enable --pid 1 --mode fast
	expect_error 2 "does not take --audit" mtectl disable --pid 1 --audit
	expect_error 2 "does not expect '2'" mtectl enable --pid 1 2
	expect_error 2 "not a time" mtectl faults --since soon
	expect_error 2 "needs a command" mtectl run
	expect_error 2 "not an ID" mtectl show x
	expect_match "$(mtectl --help)" '^Usage: mtectl'
}

test_no_such_process() {
	expect_error 1 "no process 4000000" mtectl enable --pid 4000000
	expect_error 1 "kernel thread" mtectl enable --pid 2
	expect_error 1 "cannot run missing" mtectl run -- missing
	start self_tagged
	expect_error 1 "is a thread" mtectl enable --pid $((pid + 1))
}

test_static_program() {
	start bug-static --wait use_after_free
	expect_refusal "statically linked"
	expect_error 1 "statically linked" mtectl run -- bug-static none
}

test_unknown_allocator() {
	start env LD_PRELOAD="$PROGRAMS/own-malloc.so" bug --wait use_after_free
	expect_refusal "own-malloc.so, is not glibc's, jemalloc or tcmalloc"
	start bug-own-malloc --wait use_after_free
	expect_refusal "allocator built in"
	start mtectl run -- bug-own-malloc --wait use_after_free
	expect_refusal "allocator built in"
}

test_debugged_process() {
	start bug --wait use_after_free
	strace -o /dev/null -p "$pid" &
	wait_for grep -q 'TracerPid:.[1-9]' "/proc/$pid/status"
	expect_refusal "being debugged"
}

test_seccomp_filter() {
	start systemd-run --quiet --pipe --collect --unit=filtered -p SystemCallFilter=~madvise \
		"$PROGRAMS/bug" --wait use_after_free
	pid=$(systemctl show -P MainPID filtered)
	expect_refusal 'seccomp filter .* forbids madvise\(\)'
}

test_no_daemon() {
	stop_daemon
	expect_error 1 "systemctl start mtectld" mtectl enable --pid 1
	expect_match "$(expect_status 1 mtectl doctor)" 'problem +daemon'
	expect_status "$KILLED_BY_SIGSEGV" mtectl run -- bug overflow
}

test_no_module() {
	unload_module
	defer systemctl unmask modprobe@mtectl
	systemctl mask modprobe@mtectl
	systemctl start mtectld
	start bug --wait none
	expect_error 1 "modprobe mtectl" mtectl enable --pid "$pid"
	expect_match "$(expect_status 1 mtectl doctor)" 'problem +module'
	mtectl faults >/dev/null

	modprobe mtectl
	mtectl enable --pid "$pid"
	expect_match "$(mtectl doctor)" 'mode sync, async, asymm'
}

test_tagged_addresses_turned_off() {
	defer sysctl abi.tagged_addr_disabled=0
	sysctl abi.tagged_addr_disabled=1
	expect_error 1 tagged_addr_disabled mtectl run -- true
}
