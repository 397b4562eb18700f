# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Bringing the heap into processes that expect nothing.

cycle_busy_program() {
	expect_equal "$(ask)" untagged
	for options in "" --no-stacks --audit "--mode async" ""; do
		# shellcheck disable=SC2086
		mtectl enable --pid "$pid" $options
		expect_equal "$(ask)" tagged
		mtectl disable --pid "$pid"
		expect_equal "$(ask)" untagged
	done
	expect_json "$(status_of "$pid")" '.mode == "off" and (.protected | not) and .heap == "mtectl"'
	finish 0
	expect_equal "$(faults_of "$pid")" ""
}

test_busy_on_glibc() {
	start busy
	cycle_busy_program
}

test_busy_on_jemalloc() {
	start env LD_PRELOAD="$JEMALLOC" busy
	cycle_busy_program
}

test_disable_after_run() {
	start env LD_PRELOAD="$JEMALLOC" mtectl run -- busy
	expect_equal "$(ask)" tagged
	mtectl disable --pid "$pid"
	cycle_busy_program
}

test_disable_turns_checks_off() {
	start bug --wait on_request
	mtectl enable --pid "$pid"
	mtectl disable --pid "$pid"
	expect_equal "$(ask)" survived
	mtectl enable --pid "$pid"
	proceed
	finish "$KILLED_BY_SIGSEGV"
	expect_json "$(faults_of "$pid")" '.cause == "use-after-free"'
}

# Its own mount, pid, network and user namespaces, with no mtectl inside and its program deleted.
test_container() {
	local inner
	mkdir -p root/lib
	cp "$PROGRAMS/bug" root/app
	cp /usr/lib/aarch64-linux-gnu/{libc.so.6,ld-linux-aarch64.so.1} root/lib
	start unshare --map-root-user --mount --net --pid --fork --root=root /app --wait use_after_free
	inner=$(pgrep -P "$pid")
	rm -r root
	mtectl enable --pid "$inner"
	exec 7>&-
	wait "$pid" || true
	expect_json "$(faults_of "$inner")" '.cause == "use-after-free" and
		.stack[1].function == "use_after_free" and .free_stack[0].function == "drop_block"'
}

test_stopped_process() {
	start bug --wait overflow
	kill -STOP "$pid"
	mtectl enable --pid "$pid"
	expect_match "$(<"/proc/$pid/status")" 'T \(stopped\)'
	kill -CONT "$pid"
	finish "$KILLED_BY_SIGSEGV"
}

test_exec_ends_protection() {
	start bash -c 'echo ready; read -r; exec bug --wait none'
	mtectl enable --pid "$pid"
	expect_equal "$(ask)" ready
	expect_json "$(status_of "$pid")" '(.protected | not) and .heap == "none" and .mode == "off"'
	finish 0
}

test_children_of_run_inherit() {
	mtectl run -- sh -c 'env bug overflow; echo $?' >status
	expect_equal "$(<status)" "$KILLED_BY_SIGSEGV"
}

# Wherever the daemon dies, the process has all of the heap or nothing of it.
test_daemon_killed_midway() {
	local delay before client state
	for delay in 0 0.03 0.06 0.1 0.15 0.25; do
		start bug --wait use_after_free
		before=$(<"/proc/$pid/maps")
		mtectl status >/dev/null
		mtectl enable --pid "$pid" &
		client=$!
		sleep "$delay"
		pkill -KILL -x mtectld
		wait "$client" || true
		systemctl restart mtectld

		state=$(status_of "$pid")
		if [[ $(jq .protected <<<"$state") == false ]]; then
			expect_json "$state" '.heap == "none" and .mode == "off"'
			expect_equal "$(<"/proc/$pid/maps")" "$before"
			mtectl enable --pid "$pid"
		fi
		finish "$KILLED_BY_SIGSEGV"
	done
}

test_heap_units() {
	start env CK_EXCLUDE_TAGS="heap_jemalloc.c heap_scale.c" heap-units --wait
	mtectl enable --pid "$pid"
	finish 0
	start env LD_PRELOAD="$JEMALLOC" CK_INCLUDE_TAGS=heap_jemalloc.c heap-units --wait
	mtectl enable --pid "$pid"
	finish 0
	start env CK_RUN_CASE=threads_that_come_and_go_leave_nothing heap-units --wait
	mtectl enable --pid "$pid"
	finish 0
}
