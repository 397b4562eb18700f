# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# The adapters for nginx, APR and MariaDB. Needs --root servers. servers.sh has their workloads.

# shellcheck source=selftests/pools/lib.sh
. "$PROGRAMS/pools/lib.sh"

test_nginx() {
	use_nginx
	attach_probe nginx
	expect_bugs 32
	expect_bug past_unaligned 16 "buffer-overflow: read just past the end of a 16-byte $noun"
	expect_bug past_cleanup_data 16 "buffer-overflow: read just past the end of a 16-byte $noun"
	finish 0
	run_probe nginx
	expect_bug after_free 24 "use-after-free: read 8 bytes into a 24-byte $noun"
	expect_bug after_free 8000 "use-after-free: read 8 bytes into a 8000-byte $noun"
	finish 0
}

test_apr() {
	use_apr
	attach_probe apache2
	expect_bugs 32
	finish 0
	run_probe apache2
	expect_bug past_printed 32 "buffer-overflow: read just past the end of a 32-byte $noun"
	expect_bug after_ancestor 24 "use-after-free: read 8 bytes into a 24-byte $noun, which was reset at apr_bad_pointer"
	finish 0
}

test_mariadb() {
	use_mariadb
	attach_probe mariadbd
	expect_bugs 32
	finish 0
	run_probe mariadbd
	expect_bug after_savepoint 24 "use-after-free: read 8 bytes into a 24-byte $noun"
	expect_bug after_marking_free 8000 "use-after-free: read 8 bytes into a 8000-byte $noun"
	finish 0
}
