# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2119,SC2154
# guest: --icount
# What faults cost the process and the host. telemetry.native measures the fleet's store.
# shellcheck source=selftests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

# Microseconds of CPU. The kernel's own core-dump helper is in none of these, to the peer's credit.
services_used() {
	cat /sys/fs/cgroup/{init.scope,system.slice/{mtectld.service,systemd-journald.service,*coredump.slice}}/cpu.stat 2>/dev/null |
		awk '$1 == "usage_usec" { sum += $2 } END { print sum }' || true
}

# crash_cost CONDITION VARIABLE=VALUE: millions, in the process and the services, until CONDITION.
crash_cost() {
	local before own TIMEFORMAT='%3U %3S'
	before=$(services_used)
	own=$({ time env "$2" bug use_after_free; } 2>&1 | tail -n 1) || true
	wait_for "$1"
	awk "{ printf \"%.0f\", (\$1 + \$2) * 1000 + ($(services_used) - $before) / 1000 }" <<<"$own"
}

is_stored() {
	[[ $(sqlite3 /var/lib/mtectl/faults.db 'SELECT count(*) FROM faults') -gt $stored ]]
}

is_dumped() {
	compgen -G '/var/lib/systemd/coredump/core.bug.*' >/dev/null &&
		! compgen -G '/sys/fs/cgroup/system.slice/*coredump.slice/*.service' >/dev/null
}

start mtectl run -- faulty bursts 5000
ask >/dev/null
mtectl faults >/dev/null
target "$UNIT for a repeated fault, with its signal" "$(ask)" '<=' 20000
finish 0

stored=$(sqlite3 /var/lib/mtectl/faults.db 'SELECT count(*) FROM faults')
report=$(crash_cost is_stored LD_PRELOAD=libmtectl-heap.so)
stored=$((stored + 1))
again=$(crash_cost is_stored LD_PRELOAD=libmtectl-heap.so)

configure <<<$'[Daemon]\nMetrics=yes\n[Rule]\nExecutable=/usr/bin/redis-server'
curl -sf 127.0.0.1:9748/metrics >/dev/null
daemon=$(daemon_pid)
wakeups() {
	awk '$1 == "voluntary_ctxt_switches:" { print $2 }' "/proc/$daemon/status"
}
# The journal's rate limit wakes it once, 30 s after a fault. The watchdog's period is over 60 s.
sleep 35
before=$(wakeups)
sleep 60
target "wake-ups in an idle minute, with a rule and metrics" $(($(wakeups) - before)) '<=' 1
target "resident MB of the daemon" "$(awk '$1 == "VmRSS:" { printf "%.1f", $2 * 1024 / 1e6 }' "/proc/$daemon/status")" '<' 20

# glibc's tagging gives the same crash without our heap's mappings, and so the cheapest core dump.
stop_daemon
defer "sysctl -q 'kernel.core_pattern=$(sysctl -n kernel.core_pattern)'"
sysctl -q 'kernel.core_pattern=|/usr/lib/systemd/systemd-coredump %P %u %g %s %t %c %h %d %F'
systemctl start systemd-coredump.socket
ulimit -c unlimited
dump=$(crash_cost is_dumped GLIBC_TUNABLES=glibc.mem.tagging=3)

row "millions of $UNIT" first again coredump
row "one crash" "$report" "$again" "$dump"
target "a first report, as a share of systemd-coredump" "$(awk "BEGIN { printf \"%.2f\", $report / $dump }")" '<=' 0.5
