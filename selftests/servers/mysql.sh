# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# From sid, and so in a root of its own.

# shellcheck source=selftests/servers/mariadb.sh
. "$SERVERS/mariadb.sh"

serve() {
	local root=/opt/sid path
	for path in /dev /proc /sys /srv /usr/lib/llvm-19 "$PROGRAMS"; do
		mountpoint -q $root"$path" || mount --bind --mkdir "$path" $root"$path"
	done
	cp /usr/lib/aarch64-linux-gnu/libmtectl-heap.so $root/usr/lib/aarch64-linux-gnu
	cp -r /srv/seeds/mysql data
	launch /usr/sbin/mysqld --no-defaults --datadir="$PWD/data" --tmpdir="$PWD" --socket="$PWD/socket" \
		--bind-address=127.0.0.1 --port="$port" --mysqlx=off --tls-version= --secure-file-priv=NULL \
		--innodb-redo-log-capacity=32M
	await sql 'CREATE DATABASE alone; CREATE DATABASE shared'
}
