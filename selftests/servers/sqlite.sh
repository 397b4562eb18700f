# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154

serve() {
	launch_shell sqlite3 -bail database
	statements sqlite-schema.sql 0 | converse
}

work() {
	statements sqlite-round.sql "$1" | converse
}

verify() {
	converse <<-EOF
		PRAGMA integrity_check;
		SELECT count(*), sum(amount) FROM order_line;
		SELECT sum(quantity * id) FROM stock;
		SELECT sum(balance * id) FROM customer;
		SELECT 'done';
	EOF
}
