# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154

sql() {
	mariadb --no-defaults --host=127.0.0.1 --port="$port" --user=root --skip-ssl --batch --execute="$1"
}

# oltp DATABASE ARGUMENT...
oltp() {
	sysbench oltp_read_write --mysql-host=127.0.0.1 --mysql-port="$port" --mysql-user=root --mysql-db="$1" \
		--table-size=$((scale * 1000)) --time=0 --verbosity=1 "${@:2}"
}

serve() {
	cp -r /srv/seeds/mariadb data
	launch mariadbd --no-defaults --datadir="$PWD/data" --socket="$PWD/socket" --bind-address=127.0.0.1 \
		--port="$port" --skip-ssl --skip-name-resolve --innodb-log-file-size=32M
	await sql 'CREATE DATABASE alone; CREATE DATABASE shared'
}

# Only what one client writes is the same every time.
work() {
	if (($1 == 1)); then
		oltp alone --rand-seed=1 prepare >/dev/null
		oltp shared prepare >/dev/null
	fi
	oltp alone --rand-seed="$1" --events=$((effort * 4)) run
	oltp shared --threads=4 --rand-type=uniform --events=$((effort * 8)) run
}

verify() {
	sql 'CHECK TABLE alone.sbtest1, shared.sbtest1 EXTENDED; CHECKSUM TABLE alone.sbtest1;
		SELECT count(*), sum(id) FROM shared.sbtest1'
}
