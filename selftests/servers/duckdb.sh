# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154

serve() {
	launch_shell "$SERVERS/duckdb" /opt/duckdb/libduckdb.so database
	converse <<<"SET threads = 2; SELECT 'done';"
}

work() {
	statements duckdb.sql "$1" | converse
}
