# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Units, rules and reloading.

DROP_IN=/etc/systemd/system/redis-server.service.d/zz-mtectl.conf

# has_status PID JQ-CONDITION
has_status() {
	status_of "$1" | jq -e "$2" >/dev/null
}

main_pid() {
	systemctl show -P MainPID "$1"
}

# make_unit NAME LINE...
make_unit() {
	defer "systemctl stop $1; rm /run/systemd/system/$1.service"
	printf '%s\n' '[Service]' Type=exec "${@:2}" >"/run/systemd/system/$1.service"
}

changes() {
	journalctl --sync
	journalctl -o cat MESSAGE_ID=c84a72d1093e4f6bb15d2e8c7a90f346 "$@"
}

test_redis_unit() {
	start_redis
	defer mtectl disable --unit redis-server
	mtectl enable --unit redis-server --audit --why 'ticket 42'
	has_status "$pid" '.protected and .audit'
	expect_match "$(changes "MTECTL_PID=$pid")" 'now in mode sync,audit \(by root, pid [0-9]+ in vm-job.service: ticket 42'

	# The heap is there from the start, and gets through PrivateDevices= to audit.
	systemctl restart mtectld redis-server
	pid=$(main_pid redis-server)
	grep -q 'libmtectl-heap.so$' "/proc/$pid/maps"
	has_status "$pid" '.protected and .audit and .tagged_bytes > 500000'
	expect_equal "$(redis-cli planted.greet world)" 0
	expect_json "$(faults_of "$pid")" '.cause == "use-after-free" and .unit == "redis-server.service"'

	expect_status 1 grep heap-attached "/proc/$pid/maps"

	mtectl disable --unit redis-server
	has_status "$pid" '.protected | not'
	[[ ! -e ${DROP_IN%/*} ]]
	expect_equal "$(systemctl show -P Environment redis-server)" ""
}

test_redis_crash_is_one_bug() {
	start_redis
	mtectl enable --pid "$pid"
	redis-cli planted.greet world || true
	wait_for test ! -e "/proc/$pid"
	expect_json "$(mtectl bugs --json --pid "$pid")" '.cause == "use-after-free" and .count == 1'
	expect_json "$(faults_of "$pid" | tail -n 1)" .follow_up
}

test_unit_keeps_its_preload() {
	make_unit sleeper 'ExecStart=sleep infinity' "Environment=LD_PRELOAD=$JEMALLOC"
	defer mtectl disable --unit sleeper
	mtectl enable --unit sleeper
	systemctl start sleeper
	grep -q libjemalloc "/proc/$(main_pid sleeper)/maps"
	has_status "$(main_pid sleeper)" .protected

	echo 'Environment="LD_PRELOAD=/a%%b \"c\" libm.so.6"' >>/run/systemd/system/sleeper.service
	mtectl reload
	systemctl restart sleeper
	expect_equal "$(grep -az ^LD_PRELOAD "/proc/$(main_pid sleeper)/environ" | tr -d '\0')" \
		'LD_PRELOAD=/usr/lib/aarch64-linux-gnu/libmtectl-heap.so:/a%b "c" libm.so.6'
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
	expect_equal "$(find /etc/systemd/system -name 'zz-mtectl*')" ""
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
	systemctl start --wait crasher || true
	expect_json "$(mtectl faults --json --unit crasher | tail -n 1)" '.mode == "sync" and .cause == "use-after-free"'
	expect_match "$(changes MTECTL_UNIT=crasher.service)" 'start in mode sync \(by mtectld: an asynchronous fault'
}
