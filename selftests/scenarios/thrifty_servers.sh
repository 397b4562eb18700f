# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Real servers whose memory is mostly freed, or never touched.

kilobytes() {
	awk -v field="$2:" '$1 == field { print $2 }' "/proc/$1/status"
}

sql() {
	psql -qAt -h "$PWD" -U server -d postgres --set=ON_ERROR_STOP=on "$@"
}

# A backend's VmData is what it is charged. Each query makes and frees blocks of up to 45 MB.
test_postgresql_under_strict_overcommit() {
	local server charged data="SELECT substring(pg_read_file('/proc/self/status', 0, 4096) FROM 'VmData:\\s*(\\d+)')"
	PATH=/usr/lib/postgresql/17/bin:$PATH
	defer sysctl -q "vm.overcommit_memory=$(sysctl -n vm.overcommit_memory)"
	sysctl -q vm.overcommit_memory=2
	cp -r /srv/seeds/postgresql data
	chown -R server .
	chmod 700 data
	setpriv --reuid=server --regid=server --clear-groups postgres -D data -h '' -k "$PWD" 2>log &
	server=$!
	defer "kill -INT $server; wait $server"
	wait_for pg_isready -q -h "$PWD"
	mtectl enable --pid "$server" >/dev/null

	mapfile -t charged < <(sql -c "$data" \
		-c "SELECT sum(length(repeat(repeat('x', 1000), n * 5000))) FROM generate_series(4, 9) n" -c "$data")
	expect_equal "${charged[1]}" 195000000
	echo "charged kB: ${charged[0]}, then ${charged[2]}"
	((charged[2] - charged[0] < 8 * 1024)) || fail "the backend keeps $((charged[2] - charged[0])) kB"
	expect_json "$(status_of "$server")" .protected
}

# unbound_resident [WRAPPER...]: it makes a 64 KiB buffer for each TCP connection that it may get.
unbound_resident() {
	rm -f log
	"$@" unbound -d -c unbound.conf 2>log &
	pid=$!
	defer kill "$pid"
	wait_for grep -qs 'start of service' log
	resident=$(kilobytes "$pid" RssAnon)
}

test_idle_unbound() {
	local usual
	printf '%s\n' server: 'interface: 127.0.0.1' 'port: 5353' 'so-reuseport: yes' 'username: ""' 'chroot: ""' \
		'pidfile: ""' 'use-syslog: no' 'incoming-num-tcp: 1000' 'outgoing-num-tcp: 1000' >unbound.conf
	unbound_resident
	usual=$resident
	unbound_resident mtectl run --
	echo "resident kB: $usual usually, $resident protected"
	expect_json "$(status_of "$pid")" .protected
	((resident < usual + 30 * 1024)) || fail "it takes $resident kB instead of $usual"
}
