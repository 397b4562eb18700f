# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# The lines of docs/security.md, tried as an ordinary user.

# Its faults stay out of other scenarios. Unlike as_user, this leaves no shell around the program.
ORDINARY=(setpriv --reuid=2000 --regid=2000 --clear-groups)
NAMESPACED=("${ORDINARY[@]}" unshare --map-root-user --mount --net --cgroup)

call_daemon() {
	varlinkctl call /run/mtectl/io.mtectl "io.mtectl.$1" "${2:-{\}}"
}

# It does not wait for other users' faults to be stored.
stored_faults_of() {
	call_daemon ListFaults "{\"pid\": $1}" | jq -ce '.faults[]'
}

# Root protects a process, and gets the whole report of its fault.
expect_root_is_served() {
	local pid
	mkdir -p root-side
	cd root-side || exit
	start bug --wait use_after_free
	mtectl enable --pid "$pid"
	expect_json "$(status_of "$pid")" .protected
	finish "$KILLED_BY_SIGSEGV"
	wait_for stored_faults_of "$pid" >fault
	expect_json "$(<fault)" '.cause == "use-after-free" and .free_stack[0].function == "drop_block"'
}

forget_captured_faults() {
	systemctl kill --signal=KILL mtectld
	systemctl stop mtectld.socket mtectld mtectl-probes
	rm /sys/fs/bpf/mtectl/*
	systemctl start mtectld
}

forget_stored_faults() {
	systemctl stop mtectld.socket mtectld
	rm "$STORE"*
	systemctl start mtectld
}

test_confinement() {
	local status
	expect_match "$(systemd-analyze security mtectld | tail -n 1)" ': (2\..|3\.0) '
	status=$(<"/proc/$(daemon_pid)/status")
	# DAC_OVERRIDE, KILL, SETGID, SETUID, NET_ADMIN, SYS_PTRACE, PERFMON, BPF, CHECKPOINT_RESTORE
	expect_match "$status" 'CapBnd:.000001c0000810e2.*NoNewPrivs:.1.*Seccomp:.2'
}

test_no_changing_anothers_process() {
	start mtectl run -- bug --wait none
	expect_error 1 "permission denied" "${NAMESPACED[@]}" mtectl disable --pid "$pid"
	expect_error 1 "permission denied" "${NAMESPACED[@]}" mtectl reload
	"${ORDINARY[@]}" hostile netlink "$pid"
	"${NAMESPACED[@]}" hostile netlink "$pid"
	expect_equal "$("${ORDINARY[@]}" hostile device 3 3</dev/mtectl)" set
	expect_json "$(status_of $$)" '.mode == "off"'
	expect_json "$(status_of "$pid")" '.protected and .mode == "sync"'
	finish 0
}

test_setuid_programs_take_nothing_from_their_caller() {
	# /tmp is mounted nosuid.
	defer rm /usr/bin/setuid-bug
	install -m 4755 "$PROGRAMS/bug" /usr/bin/setuid-bug
	start "${ORDINARY[@]}" mtectl run --audit -- sh -c 'exec setuid-bug --wait overflow'
	expect_json "$(status_of "$pid")" '.mode == "off" and .heap == "none" and (.audit | not)'
	mtectl enable --pid "$pid"
	expect_error 1 "permission denied" "${ORDINARY[@]}" mtectl status --pid "$pid"
	finish "$KILLED_BY_SIGSEGV"
	expect_json "$(faults_of "$pid")" '.user == 2000'
	expect_equal "$("${ORDINARY[@]}" mtectl faults --json --pid "$pid")" ""
}

test_no_reading_anothers_faults() {
	local fault
	run_program "$KILLED_BY_SIGSEGV" bug inner_free
	fault=$(faults_of "$pid")
	expect_equal "$("${NAMESPACED[@]}" mtectl export --pid "$pid")" ""
	expect_equal "$("${NAMESPACED[@]}" mtectl bugs --json --pid "$pid")" ""
	expect_error 1 "no fault or bug" "${NAMESPACED[@]}" mtectl show "$(jq -r .bug <<<"$fault")"
	expect_json "$("${NAMESPACED[@]}" varlinkctl call /run/mtectl/io.mtectl io.mtectl.DescribeBug \
		"$(jq -c '{bug}' <<<"$fault")")" '.hosts == [] and .builds == []'
	expect_status 2 "${NAMESPACED[@]}" ls /var/lib/mtectl /sys/fs/bpf/mtectl 2>denied
	expect_equal "$(grep -c 'Permission denied' denied)" 2
}

# The path is right in a mount namespace of one's own. Only root's fault moves the rule to sync.
test_no_faults_in_anothers_name() {
	local theirs impostor="mount --bind $PROGRAMS/bug server && exec mtectl run --mode async -- ./server write_after_free"
	install /usr/bin/sleep server
	start sh -c 'echo ready; exec ./server infinity'
	theirs=$pid
	wait_for grep -q libc.so "/proc/$theirs/maps"
	configure <<<$'[Rule]\n'"Executable=$PWD/server"$'\nMode=async'
	"${NAMESPACED[@]}" sh -c "$impostor" &
	pid=$!
	expect_status "$KILLED_BY_SIGSEGV" wait "$pid"
	expect_json "$(faults_of "$pid")" ".exe == \"$PWD/server\" and .user == 2000 and .unit == \"vm-job.service\""
	grep -qx Escalated=0 /var/lib/mtectl/policy.conf
	expect_json "$(status_of "$theirs")" '.mode == "async"'

	expect_status "$KILLED_BY_SIGSEGV" unshare --mount sh -c "$impostor"
	wait_for eval "status_of $theirs | jq -e '.mode == \"sync\"'"
}

test_device_obeys_the_sysctl() {
	start mtectl run -- bug --wait none
	defer sysctl abi.tagged_addr_disabled=0
	sysctl abi.tagged_addr_disabled=1
	echo 0 >zero
	expect_equal "$("${NAMESPACED[@]}" sh -c 'mount --bind zero /proc/sys/abi/tagged_addr_disabled &&
		hostile device 3 3</dev/mtectl')" EOPNOTSUPP
	expect_error 1 "tagged addresses are turned off" mtectl enable --pid $$
	mtectl disable --pid "$pid"
	finish 0
}

# The user also has another uid, as newuidmap would give.
test_no_filling_the_kernels_maps() {
	local crashed
	pause_daemon
	defer forget_captured_faults
	start "${ORDINARY[@]}" hostile stacks 9000
	exec 5>&7
	start "${ORDINARY[@]}" unshare --user --keep-caps sh -c 'echo ready; read -r _; exec setpriv --reuid=1 hostile stacks 9000'
	echo '1 100001 1' >"/proc/$pid/uid_map"
	expect_equal "$(ask)" ready
	LD_PRELOAD=libmtectl-heap.so faulty storm 20 &
	crashed=$!
	wait "$crashed"
	systemctl start mtectld
	expect_json "$(call_daemon Describe)" '.dropped == 18000 - 512'
	wait_for eval "stored_faults_of $crashed | jq -se 'map(.count) | add == 21'"
}

pinned_bytes() {
	awk '$1 == "slab_unreclaimable" { print $2 }' /sys/fs/cgroup/system.slice/vm-job.service/memory.stat
}

# The user's faults are each of a new bug, so retention cannot make room by dropping repeats.
test_no_pushing_others_out_of_the_store() {
	local fault theirs
	defer forget_stored_faults
	run_program "$KILLED_BY_SIGSEGV" bug overflow
	run_program "$KILLED_BY_SIGSEGV" bug overflow
	theirs=$(faults_of "$pid")
	expect_status "$KILLED_BY_SIGSEGV" "${ORDINARY[@]}" mtectl run -- bug overflow
	fault=$("${ORDINARY[@]}" mtectl faults --json | tail -n 1)
	copy_into_store 2500 "$(jq '.bug = "1-|"' <<<"$fault")"
	configure <<<$'[Daemon]\nStoreMaxSize=1M'
	expect_equal "$(faults_of "$pid")" "$theirs"
	expect_json "$(mtectl bugs --json | grep -c '"1-copy')" '. > 100 and . < 2000'
}

test_no_piling_up_audit_pauses() {
	local before
	start "${ORDINARY[@]}" hostile refault
	kill -STOP "$pid"
	before=$(pinned_bytes)
	kill -CONT "$pid"
	wait_for eval "stored_faults_of $pid | jq -se 'map(.count) | add > 5000'"
	expect_json $(($(pinned_bytes) - before)) '. < 200000'
}

test_no_starving_root_of_connections() {
	local user
	start "${ORDINARY[@]}" hostile connections 1000
	mtectl status
	expect_equal "$(ask)" 16
	expect_error 1 "too many connections" "${ORDINARY[@]}" mtectl status
	as_user 1001 mtectl status
	for user in 1001 1002 1003 1004; do
		exec {keep}>&7
		start setpriv --reuid=$user hostile connections 1000
	done
	mtectl status
	expect_equal "$(ask)" 0
	(expect_root_is_served)
	exec {keep}>&-
}

test_no_starving_root_by_requests() {
	start setpriv --reuid=1005 hostile flood
	(expect_root_is_served)
}

test_long_requests_are_refused() {
	local daemon
	daemon=$(daemon_pid)
	defer prlimit --pid "$daemon" --data=unlimited:
	prlimit --pid "$daemon" --data=$(($(awk '/^VmData/ { print $2 }' "/proc/$daemon/status") * 1024 + 4000000)):
	expect_json "$("${ORDINARY[@]}" hostile request 16384)" .parameters.version
	expect_match "$("${ORDINARY[@]}" hostile request 16385)" 'longer than 16 KiB'
	expect_match "$(timeout 60 "${ORDINARY[@]}" hostile request 100000000000)" 'longer than 16 KiB'
	expect_equal "$(daemon_pid)" "$daemon"
}

stuck_threads() {
	(($({ grep -ls folio_wait "/proc/$(daemon_pid)"/task/*/wchan || true; } | wc -l) == $1))
}

start_stuck() {
	defer chmod 600 /dev/fuse
	chmod 666 /dev/fuse
	start "${NAMESPACED[@]}" hostile stuck
	# It lives until its input ends.
	exec {keep}>&7
}

# Listing, the metrics, a rule and the diagnosis each come to read the process.
test_no_stalling_root_with_a_process() {
	configure <<<$'[Daemon]\nMetrics=yes'
	start_stuck
	expect_json "$(mtectl status --json | jq "select(.pid == $pid)")" \
		'(.protected | not) and .mode == "sync" and .heap == "unknown" and (.reason | test("hang"))'
	expect_match "$("${ORDINARY[@]}" mtectl status)" "$pid .* sync +- +not protected: .*hang"
	expect_match "$(curl -s http://127.0.0.1:9748/metrics)" 'mtectl_ready 1'
	defer wait_for rmdir /sys/fs/cgroup/stuck
	mkdir /sys/fs/cgroup/stuck
	echo "$pid" >/sys/fs/cgroup/stuck/cgroup.procs
	configure <<<$'[Rule]\nCGroup=/stuck'
	expect_error 1 "process $pid hangs in the kernel; see" mtectl disable --pid "$pid"

	proceed
	wait_for pgrep -U 65533
	expect_json "$(call_daemon ListBugs)" '.pending == 1 and .foreign == 1'
	expect_json "$(call_daemon ListBugs '{"pid": 1}')" '.pending == 0'
	expect_json "$(as_user 1001 varlinkctl call /run/mtectl/io.mtectl io.mtectl.Describe '{}')" '.pending == 0'
	expect_status 1 setpriv --reuid=65534 pkill -U 65533
	(expect_root_is_served)
	stuck_threads 1
}

test_a_change_that_was_given_up_is_not_made_later() {
	wait_for stuck_threads 0
	start_stuck
	expect_error 1 "process $pid hangs in the kernel; see" mtectl enable --audit --pid "$pid"
	pkill -KILL -P "$pid"
	wait_for eval "status_of $pid | jq -e '.heap == \"own\"'"
	expect_json "$(status_of "$pid")" '.audit | not'
}

test_no_piling_up_stuck_threads() {
	local listings=()
	wait_for stuck_threads 0
	while ((${#listings[@]} < 4)); do
		start_stuck
		mtectl status --pid "$pid" &
		listings+=($!)
	done
	wait "${listings[@]}"
	start_stuck
	expect_error 1 "other processes of the user of process $pid hang" mtectl disable --pid "$pid"
	stuck_threads 4
	(expect_root_is_served)
}
