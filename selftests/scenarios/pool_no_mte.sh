# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# shellcheck source=selftests/pool/lib.sh
. "$PROGRAMS/pool-lib.sh"

test_untagged() {
	pool-tests lazy frames files views helpers cache
	pool-headers
	expect_equal "$(pool-btree tree)" "the sum is right"
}

test_sqlite() {
	expect_same_orders db "journal_mode=wal; PRAGMA cache_size=20"
}
