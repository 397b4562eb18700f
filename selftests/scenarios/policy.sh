# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Units, rules and reloading.

test_redis_unit() {
	start_redis
	defer mtectl disable --unit redis-server
	mtectl enable --unit redis-server --audit --why 'ticket 42'
	has_status "$pid" '.protected and .audit'
	expect_match "$(changes "MTECTL_PID=$pid")" 'now in mode sync,audit \(by root, pid [0-9]+ in vm-job.service: ticket 42'

	# Nothing of the unit's is changed, and its PrivateDevices= is no obstacle to auditing.
	systemctl restart mtectld
	systemctl restart redis-server
	pid=$(main_pid redis-server)
	has_status "$pid" '.protected and .from_start and .audit and .tagged_bytes > 500000'
	expect_equal "$(systemctl show -P Environment -P DropInPaths redis-server)" ""
	expect_equal "$(redis-cli planted.greet world)" 0
	expect_json "$(faults_of "$pid")" '.cause == "use-after-free" and .unit == "redis-server.service"'

	mtectl disable --unit redis-server
	has_status "$pid" '.protected | not'
}

test_redis_crash_is_one_bug() {
	start_redis
	mtectl enable --pid "$pid"
	redis-cli planted.greet world || true
	wait_for test ! -e "/proc/$pid"
	expect_json "$(mtectl bugs --json --pid "$pid")" '.cause == "use-after-free" and .count == 1'
	expect_equal "$(faults_of "$pid" | jq -r .cause)" use-after-free
}

test_unit_keeps_its_preload() {
	make_unit sleeper 'ExecStart=sleep infinity' "Environment=LD_PRELOAD=$JEMALLOC"
	defer mtectl disable --unit sleeper
	mtectl enable --unit sleeper
	systemctl start sleeper
	wait_for grep -q libjemalloc "/proc/$(main_pid sleeper)/maps"
	wait_for has_status "$(main_pid sleeper)" .from_start
	grep -qxz "LD_PRELOAD=$JEMALLOC" "/proc/$(main_pid sleeper)/environ"
}

# The exec ends the protection that the script was given, and the rule restores it.
test_unit_whose_wrapper_has_yet_to_exec() {
	mkfifo /run/wrapper
	defer rm /run/wrapper
	make_unit wrapped "ExecStart=sh -c 'read line </run/wrapper; exec sleep infinity'"
	defer mtectl disable --unit wrapped
	systemctl start wrapped
	exec 7>/run/wrapper
	mtectl enable --unit wrapped
	proceed
	wait_for has_status "$(main_pid wrapped)" '.name == "sleep" and .protected'
}

test_refused_units_change_nothing() {
	expect_error 1 "there is no unit nothing.service" mtectl enable --unit nothing
	expect_error 2 "not a unit's name" mtectl enable --unit ../../etc
	expect_error 1 "permission denied" as_user 1000 mtectl enable --unit redis-server
	expect_error 1 "permission denied" as_user 1000 mtectl reload
	make_unit filtered 'ExecStart=sleep infinity' SystemCallFilter=~madvise
	systemctl start filtered
	expect_error 1 "forbids madvise" mtectl enable --unit filtered
	expect_status 1 grep filtered /var/lib/mtectl/policy.conf
}

is_saving() {
	grep -qsE 'wait_for_partner|fifo_open' "/proc/$(daemon_pid)"/task/*/wchan
}

# A FIFO in place of the saved policy's next version makes a change block, and then fail.
test_a_slow_change_holds_up_only_later_changes() {
	local sleeper first second
	make_unit sleeper 'ExecStart=sleep infinity'
	systemctl start sleeper
	sleeper=$(main_pid sleeper)
	wait_for grep -q libc.so "/proc/$sleeper/maps"
	defer rm -f /var/lib/mtectl/policy.conf.new
	mkfifo /var/lib/mtectl/policy.conf.new
	mtectl enable --unit sleeper 2>first.err &
	first=$!
	wait_for is_saving
	mtectl enable --audit --pid "$sleeper" &
	second=$!

	run_program "$KILLED_BY_SIGSEGV" bug use_after_free
	expect_json "$(faults_of "$pid")" '.cause == "use-after-free"'
	has_status "$sleeper" '.protected and (.audit | not)'

	cat /var/lib/mtectl/policy.conf.new >/dev/null
	expect_status 1 wait "$first"
	expect_match "$(<first.err)" 'cannot write /var/lib/mtectl/policy.conf'
	wait "$second"
	expect_match "$(changes "MTECTL_PID=$sleeper")" 'in mode sync \(.*now unprotected.*in mode sync,audit'
}

test_units_need_no_dbus() {
	defer systemctl start dbus.socket
	systemctl stop dbus.socket dbus.service
	defer mtectl disable --unit redis-server
	expect_match "$(mtectl enable --unit redis-server)" '^redis-server.service will be protected'
}

test_old_drop_ins_are_removed() {
	local ours=/etc/systemd/system/old.service.d theirs=/etc/systemd/system/other.service.d old
	make_unit old 'ExecStart=sleep infinity'
	defer rm -rf $ours $theirs
	mkdir $ours $theirs
	printf '%s\n' "# Written by mtectld, which also removes it; see 'mtectl disable --unit'." '[Service]' \
		'Environment=MTECTL_HEAP=sync LD_PRELOAD=libmtectl-heap.so' >$ours/zz-mtectl.conf
	echo '# My notes' >$theirs/zz-mtectl.conf
	systemctl daemon-reload
	systemctl start old
	old=$(main_pid old)
	wait_for has_status "$old" .protected

	systemctl restart mtectld
	[[ ! -e $ours && -s $theirs/zz-mtectl.conf ]]
	expect_equal "$(systemctl show -P Environment old)" ""
	expect_equal "$(main_pid old)" "$old"
	mtectl enable --unit old --audit
	has_status "$old" '.protected and .audit'
	mtectl disable --unit old
	has_status "$old" '.mode == "off"'
}

test_rules_and_reload() {
	local early late grouped
	install /usr/bin/sleep napper
	./napper infinity &
	early=$!
	wait_for grep -q libc.so "/proc/$early/maps"
	configure <<-EOF
		[Rule]
		Executable=$PWD/napper
		[Rule]
		CGroup=/db.slice
		Stacks=no
	EOF
	has_status "$early" '.protected and .stacks'
	./napper infinity &
	late=$!
	defer systemctl stop db.slice
	systemd-run --unit=grouped --slice=db sleep infinity
	grouped=$(main_pid grouped)
	wait_for has_status "$late" .protected
	wait_for has_status "$grouped" '.protected and (.stacks | not)'

	printf '[Rule]\nExecutable=%s\nMode=fast\n' "$PWD/napper" >/etc/mtectl/mtectld.conf.d/test.conf
	expect_error 1 "test.conf:3: 'fast' will not do for Mode=" mtectl reload
	expect_error 1 "test.conf:3: " mtectl check-config
	expect_status 1 systemctl reload mtectld
	systemctl restart mtectld
	./napper infinity &
	wait_for has_status $! .protected

	configure <<<$'[Rule]\n'"Executable=$PWD/napper"$'\nAudit=yes'
	has_status "$early" .audit
	has_status "$grouped" '.protected | not'
	expect_match "$(changes "MTECTL_PID=$early")" 'asked to reload; rule from test.conf:1'
}

test_audit_returns_with_the_module() {
	cp "$PROGRAMS/bug" app
	configure <<<$'[Rule]\nAudit=yes\n'"Executable=$PWD/app"
	start ./app --wait none
	unload_module
	systemctl start mtectld
	wait_for has_status "$pid" '.protected and .audit'
}

test_roll_out_by_percent() {
	local threshold
	threshold=$(mtectl check-config | sed -n 's/.*roll-out at \(.*\)%\.$/\1/p')
	make_unit sleeper 'ExecStart=sleep infinity'
	systemctl start sleeper
	configure <<<$'[Rule]\nUnit=sleeper\nPercent='"$(jq -n "($threshold * 100 - 1 | round) / 100")"
	has_status "$(main_pid sleeper)" '.protected | not'
	configure <<<$'[Rule]\nUnit=sleeper\nPercent='"$threshold"
	has_status "$(main_pid sleeper)" .protected
	expect_error 1 "protected by the rule .* from test.conf:1" mtectl disable --unit sleeper
}

test_async_fault_moves_the_service_to_sync() {
	make_unit crasher "ExecStart=$PROGRAMS/bug write_after_free"
	defer mtectl disable --unit crasher
	mtectl enable --unit crasher --mode async
	systemctl start --wait crasher || true
	expect_json "$(mtectl faults --json --unit crasher)" '.mode == "async" and .cause == "unknown"'
	systemctl restart mtectld
	grep -qx Escalated=1 /var/lib/mtectl/policy.conf
	systemctl start --wait crasher || true
	expect_json "$(mtectl faults --json --unit crasher | tail -n 1)" '.mode == "sync" and .cause == "use-after-free"'
	expect_match "$(changes)" 'policy has changed.* \(by mtectld: an asynchronous fault'
}
