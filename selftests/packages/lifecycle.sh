# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# The packages from installation to purge, in the order that "guest" gives.
# shellcheck source=selftests/packages/servers.sh
. /mnt/share/servers.sh

DROP_INS=/etc/systemd/system/redis-server.service.d

# Redis twice under load, one protected from its start and one attached to, and in $pid an
# audited process that is yet to commit its bug.
start_protected() {
	mtectl enable --unit redis-server
	start_unit
	start_lone
	unit_pid=$(pid_at $UNIT_PORT) lone_pid=$(pid_at $LONE_PORT)
	has_status "$unit_pid" .from_start
	mtectl enable --pid "$lone_pid"
	start bug --wait use_after_free
	mtectl enable --audit --pid "$pid"
	start_load $UNIT_PORT
	start_load $LONE_PORT
	mtectl export >faults
	[[ -s faults ]]
}

expect_both_unharmed() {
	expect_unharmed $UNIT_PORT
	expect_unharmed $LONE_PORT
}

expect_same_faults() {
	mtectl export | cmp - faults
}

expect_audited_to_survive() {
	proceed
	finish 0
}

expect_no_units_left() {
	[[ ! -e $DROP_INS ]]
	expect_status 1 grep -r libmtectl /etc/systemd /run/systemd/system
	expect_equal "$(systemctl show -P Environment redis-server)" ""
	expect_equal "$(systemctl list-units --state=active,failed --no-legend 'mtectl*')" ""
}

test_install() {
	local redis
	[[ -e /lib/modules/$(uname -r)/build ]] ||
		fail "the cached root is for another kernel; delete debian-* in the cache"
	apt update
	start_unit
	start_load $UNIT_PORT
	redis=$(pid_at $UNIT_PORT)

	(cd /mnt/share/first && apt install -y ./*.deb)
	expect_equal "$(dkms status mtectl | cut -d, -f2-)" " $(uname -r), aarch64: installed"
	expect_equal "$(modinfo -F signer mtectl)" "DKMS module signing key"
	[[ -s /var/lib/dkms/mok.pub && ! -e /sys/module/mtectl && ! -e /run/mtectl ]]
	expect_equal "$(systemctl is-enabled mtectld)" enabled

	systemctl start mtectld
	mtectl doctor
	expect_equal "$(mtectl status --json)" ""
	expect_equal "$(grep -ls mtectl-heap /proc/[0-9]*/maps || true)" ""

	mtectl enable --pid "$redis"
	expect_unharmed $UNIT_PORT
	expect_caught $UNIT_PORT
}

test_library() {
	# shellcheck disable=SC2046 # the flags are words
	gcc -g /usr/share/doc/libmtectl-dev/examples/btree.c $(pkg-config --cflags --libs mtectl) -o btree
	expect_equal "$(./btree good)" "the sum is right"
	./btree bad --bug &
	expect_status "$KILLED_BY_SIGSEGV" wait $!
	expect_json "$(faults_of $!)" '.cause == "stale-frame"'
}

# dpkg takes the same steps for the same version as for a higher one. The drop-in is as 0.1.0 wrote it.
test_upgrade() {
	local daemon
	start_protected
	daemon=$(daemon_pid)
	mkdir $DROP_INS
	printf '%s\n' "# Written by mtectld, which also removes it; see 'mtectl disable --unit'." '[Service]' \
		'Environment=MTECTL_HEAP=sync LD_PRELOAD=libmtectl-heap.so' >$DROP_INS/zz-mtectl.conf
	systemctl daemon-reload
	dpkg --install /mnt/share/first/{mtectl,libmtectl0}_*.deb

	[[ ! -e $DROP_INS ]]
	expect_equal "$(systemctl show -P Environment redis-server)" ""
	systemctl is-active mtectld mtectld.socket
	(($(daemon_pid) != daemon))
	grep -q 'libmtectl-heap.*(deleted)' "/proc/$lone_pid/maps"
	expect_match "$(mtectl disable --json --pid "$lone_pid")" '"protected":false'
	expect_match "$(mtectl enable --json --pid "$lone_pid")" '"protected":true'
	expect_both_unharmed
	expect_same_faults
	expect_audited_to_survive
	expect_json "$(faults_of "$pid")" '.audit and .cause == "use-after-free"'
	expect_caught $LONE_PORT
	expect_caught $UNIT_PORT
}

test_upgrade_to_another_heap() {
	local old
	start_protected
	(cd /mnt/share/next && apt install -y ./*.deb) >upgrade.log
	grep 'module stays in use' upgrade.log
	expect_match "$(dkms status mtectl)" '^mtectl/[^,]*\+next, [^,]*, aarch64: installed$'

	for old in "$unit_pid" "$lone_pid"; do
		has_status "$old" '.protected and .mode == "sync"'
		expect_json "$(query disable --json --pid "$old")" '.mode == "off"'
		expect_json "$(query enable --json --audit --pid "$old")" '.protected and .audit'
		expect_json "$(query enable --json --pid "$old")" '.protected and (.audit | not)'
	done
	mtectl reload
	expect_both_unharmed
	expect_same_faults

	# The old heaps still catch bugs, though the new daemon cannot ask them for the cause.
	expect_audited_to_survive
	expect_json "$(faults_of "$pid")" '.audit and .cause == "unknown"'
	expect_json "$(trip $LONE_PORT)" '.cause == "unknown" and .stack[0].line > 0'

	systemctl restart redis-server
	expect_json "$(status_of "$(pid_at $UNIT_PORT)")" .protected
	expect_caught $UNIT_PORT
}

test_remove() {
	start_protected
	mkfifo removed
	# shellcheck disable=SC2016 # for the inner shell
	mtectl run -- bash -c 'echo >started; read -r <removed; /bin/echo child' >child.out 2>child.err &
	wait_for test -e started
	cp faults /root/faults

	apt remove -y mtectl
	expect_no_units_left
	expect_both_unharmed
	expect_audited_to_survive
	expect_not_caught $UNIT_PORT
	expect_not_caught $LONE_PORT

	echo >removed
	wait $!
	expect_equal "$(<child.out)" child
	expect_match "$(<child.err)" 'libmtectl-heap.so.*ignored'

	systemctl restart redis-server
	expect_status 1 grep -q libmtectl "/proc/$(pid_at $UNIT_PORT)/maps"
}

test_rule_returns() {
	apt install -y /mnt/share/next/mtectl_*.deb
	systemctl start mtectld
	mtectl export | cmp - /root/faults
	start_unit
	has_status "$(pid_at $UNIT_PORT)" '.protected and .from_start'
}

test_rule_survives_reboot() {
	expect_status 1 cmp -s /root/boot_id /proc/sys/kernel/random/boot_id
	defer systemctl stop redis-server
	systemctl start multi-user.target
	has_status "$(pid_at $UNIT_PORT)" '.protected and .from_start'
	mtectl export | cmp - /root/faults
	expect_caught $UNIT_PORT
}

# Under Secure Boot, Debian's kernel locks itself down to this level.
test_lockdown() {
	systemctl stop mtectld.socket mtectl-probes
	echo integrity >/sys/kernel/security/lockdown
	systemctl start mtectld
	start_lone
	mtectl enable --pid "$(pid_at $LONE_PORT)"
	expect_caught $LONE_PORT
}

test_purge() {
	start_protected
	apt purge -y mtectl mtectl-dkms libmtectl0 libmtectl-dev
	expect_no_units_left
	expect_both_unharmed
	expect_audited_to_survive
	expect_not_caught $UNIT_PORT

	[[ ! -e /sys/module/mtectl && ! -e /sys/fs/bpf/mtectl && ! -e /var/lib/mtectl/policy.conf ]]
	expect_equal "$(find /etc /usr /var/lib/dkms /var/lib/systemd -name '*mtectl*')" ""
	# For reader.sh.
	cp -r faults /var/lib/mtectl /mnt/share
}
