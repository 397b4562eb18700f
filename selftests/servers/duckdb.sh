# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154

serve() {
	launch_shell "$SERVERS/duckdb" /opt/duckdb/libduckdb.so database
	converse <<<"SET threads = 2; SELECT 'done';"
}

work() {
	statements duckdb.sql "$1" | converse
}

# A checkpoint frees the large blocks, but these stay.
verify() {
	converse <<-EOF
		CREATE TEMPORARY TABLE kept AS SELECT * FROM lineitem, range(8);
		SELECT count(*), sum(price * line) FROM kept;
		SELECT 'done';
	EOF
}
