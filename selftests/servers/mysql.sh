# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# From sid, and so in a root of its own.

# shellcheck source=selftests/servers/mariadb.sh
. "$SERVERS/mariadb.sh"

furnish_root() {
	local path
	for path in /dev /proc /sys /srv /usr/lib/llvm-19 "$PROGRAMS"; do
		mountpoint -q "$1$path" || mount --bind --mkdir "$path" "$1$path"
	done
	cp /usr/lib/aarch64-linux-gnu/libmtectl-heap.so "$1/usr/lib/aarch64-linux-gnu"
}

serve() {
	local root=/opt/sid
	furnish_root $root
	cp -r /srv/seeds/mysql data
	launch /usr/sbin/mysqld --no-defaults --datadir="$PWD/data" --tmpdir="$PWD" --socket="$PWD/socket" \
		--bind-address=127.0.0.1 --port="$port" --mysqlx=off --tls-version= --secure-file-priv=NULL \
		--innodb-redo-log-capacity=32M
	await sql 'CREATE DATABASE alone; CREATE DATABASE shared'
}
