# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# PostgreSQL on reports: scans, joins, aggregates, sorts and windows over numerics and text.
# shellcheck source=selftests/servers/postgresql.sh
. "$SERVERS/postgresql.sh"

work() {
	(($1 > 1)) || psql -q --set=ON_ERROR_STOP=on <<-EOF
		CREATE TABLE customers AS SELECT id, 'customer ' || md5(id::text) AS name, id % 25 AS nation
			FROM generate_series(1, $scale * 1000) id;
		CREATE TABLE items AS SELECT id, id * 7919::bigint % ($scale * 1000) + 1 AS customer, id % 50 + 1 AS quantity,
			(id * 31 % 9000 / 7.0)::numeric(12, 2) AS price, (id % 10 / 100.0)::numeric(4, 2) AS discount,
			date '2020-01-01' + id % 1500 AS shipped, chr(65 + id % 3) AS flag, md5((-id)::text) AS comment
			FROM generate_series(1, $scale * 10000) id;
		ANALYZE customers, items;
	EOF
	statements postgresql-olap.sql "$1" | psql -qAt --set=ON_ERROR_STOP=on
}

verify() {
	:
}
