# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# What a report can say, for binaries as they are found on servers.

INLINED='(.stack[:3] | map(.function)) == ["bank::account::balance() const", "bank::audit(bank::account const*, int)", "main"] and
	.stack[0].inlined and (.stack[1].file | endswith("ledger.cc")) and .stack[1].line == 18'

# install_debug_file ROOT FAULT
install_debug_file() {
	local id
	id=$(jq -r .build_id <<<"$2")
	install -Dm644 "$PROGRAMS/ledger.debug" "$1/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
}

test_inlined_demangled_and_authenticated() {
	grep -qw paca /proc/cpuinfo
	run_program "$KILLED_BY_SIGSEGV" ledger
	expect_json "$(faults_of "$pid")" "$INLINED"' and any(.free_stack[]; .function == "main") and
		any(.stack[]; .function == "_start")'
}

test_debug_files_improve_old_reports_and_keep_the_bug() {
	local old
	install "$PROGRAMS/ledger-stripped" ledger
	run_program "$KILLED_BY_SIGSEGV" ./ledger
	old=$(faults_of "$pid")
	expect_json "$old" '.stack[0] | .function == null and .offset > 0 and (.build_id | length) == 40'

	defer rm -r /usr/lib/debug/.build-id
	install_debug_file / "$old"
	expect_json "$(mtectl show --json "$(jq .id <<<"$old")")" "$INLINED"
	touch ledger
	run_program "$KILLED_BY_SIGSEGV" ./ledger
	expect_json "$(faults_of "$pid")" "$INLINED and .bug == $(jq .bug <<<"$old")"
}

test_binary_replaced_since_it_started() {
	install "$PROGRAMS/ledger" server
	start mtectl run -- ./server wait
	install "$PROGRAMS/bug" server
	finish "$KILLED_BY_SIGSEGV"
	expect_json "$(faults_of "$pid")" "$INLINED and .exe == \"$PWD/server\" and .stack[0].object == .exe"
}

# With no daemon to open it in time, another file of that name must not be believed.
test_binary_replaced_before_the_report() {
	install "$PROGRAMS/ledger" server
	pause_daemon
	LD_PRELOAD=libmtectl-heap.so ./server &
	pid=$!
	expect_status "$KILLED_BY_SIGSEGV" wait "$pid"
	install "$PROGRAMS/bug" server
	systemctl start mtectld
	expect_json "$(faults_of "$pid")" '.stack[0] | .function == null and .offset > 0 and (.build_id | length) == 40'
}

# The program and its debug file exist only inside, where it is also process 1.
test_container() {
	run_program "$KILLED_BY_SIGSEGV" ledger
	install_debug_file image "$(faults_of "$pid")"
	install -D "$PROGRAMS/ledger-stripped" image/app/server
	mkdir -p image/usr/lib/aarch64-linux-gnu
	cp /usr/lib/aarch64-linux-gnu/{libc.so.6,libm.so.6,libstdc++.so.6,libgcc_s.so.1,libmtectl-heap.so} \
		image/usr/lib/aarch64-linux-gnu
	install -D /lib/ld-linux-aarch64.so.1 image/lib/ld-linux-aarch64.so.1
	mkdir root
	expect_status "$KILLED_BY_SIGSEGV" unshare --mount --pid --fork sh -c 'mount -t tmpfs none root &&
		cp -a image/. root && LD_PRELOAD=libmtectl-heap.so exec chroot root /app/server'
	expect_json "$(mtectl faults --json | tail -n 1)" "$INLINED"' and .cause == "use-after-free" and
		(.exe | endswith("/app/server"))'
}

test_one_bug_in_every_run() {
	local first
	run_program "$KILLED_BY_SIGSEGV" faulty through_libc 1
	first=$(faults_of "$pid")
	run_program "$KILLED_BY_SIGSEGV" faulty through_libc 2
	expect_json "$(faults_of "$pid")" ".bug == $(jq .bug <<<"$first") and
		.stack[0].offset != $(jq '.stack[0].offset' <<<"$first")"
	run_program "$KILLED_BY_SIGSEGV" faulty crash_handler
	expect_json "$(faults_of "$pid" | sed -n 1p)" ".cause == \"use-after-free\" and .bug != $(jq .bug <<<"$first")"
}

test_candidates_are_ranked() {
	local fault
	run_program "$KILLED_BY_SIGSEGV" faulty between_twins
	fault=$(faults_of "$pid")
	expect_json "$fault" '.cause == "buffer-overflow" and .block_offset == 65 and (.candidates[0] |
		.cause == "buffer-underflow" and .alloc_stack[0].function == "between_twins")'
	expect_match "$(mtectl show "$(jq .id <<<"$fault")")" 'Less likely, buffer-underflow: 63 bytes before a 64-byte block'
}

test_crash_handler_does_not_hide_the_first_fault() {
	local bug
	run_program "$KILLED_BY_SIGSEGV" faulty crash_handler
	expect_equal "$(faults_of "$pid" | jq -c '[.cause, .follow_up]' | paste -sd' ')" \
		'["use-after-free",false] ["buffer-overflow",true]'
	bug=$(mtectl bugs --json --pid "$pid")
	expect_json "$bug" '.cause == "use-after-free" and .count == 1'
	expect_match "$(mtectl show "$(jq -r .bug <<<"$bug")")" '^use-after-free'
}

test_no_data_of_the_program_is_kept() {
	SECRET=hunter2-hunter2 run_program "$KILLED_BY_SIGSEGV" faulty with_secret 1 hunter2-hunter2
	expect_json "$(faults_of "$pid")" '.cause == "buffer-overflow"'
	journalctl --sync
	{ mtectl export && journalctl -u mtectld -o export && cat /var/lib/mtectl/faults.db*; } >everything
	expect_status 1 grep -aq -e hunter2 -e 68756e74657232 -e 327265746e7568 everything
}
