# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# What Debian 13 lacks, or is too slow for every check. Needs --root all-servers.

# shellcheck source=selftests/servers/compare.sh
. "$PROGRAMS/servers/compare.sh"
# shellcheck source=selftests/pools/lib.sh
. "$PROGRAMS/pools/lib.sh"

test_mysql() {
	same_answers mysql 7 '.adapters == ["MySQL"] and (.carves | test("InnoDB")) and .uncovered_bytes > 5 * .tagged_bytes'
}

test_mysql_roots() {
	# shellcheck source=selftests/servers/mysql.sh
	. "$SERVERS/mysql.sh"
	furnish_root /opt/sid
	use_mysql
	check_build chroot /opt/sid /usr/sbin/mysqld
}

# Its blocks of 256 KiB come from its own jemalloc, or else from our heap.
test_duckdb() {
	same_answers duckdb 50 '.tagged_bytes > 1000000 and .large_bytes > 1000000'
}

test_ladybugdb() {
	same_answers ladybugdb 25
}

test_jvm_is_rightly_refused() {
	local keytool=(/usr/lib/jvm/default-java/bin/keytool -J-XX:+SuppressFatalErrorMessage -printcert)
	mkfifo certificate
	"${keytool[@]}" <certificate >usual &
	pid=$!
	exec 7>certificate
	wait_for grep -q libjvm "/proc/$pid/maps"
	expect_error 1 'it contains a JVM' mtectl enable --pid "$pid"
	cat /srv/seeds/nginx/certificate.pem >&7
	finish 0
	grep -q CN=localhost usual

	run_program 134 --force -- "${keytool[@]}" -file /srv/seeds/nginx/certificate.pem
	expect_json "$(faults_of "$pid" | sed -n 1p)" '.cause == "stripped-tag"'
}
