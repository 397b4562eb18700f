# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Debian's services, under their own units, are protected from every start. Needs --root servers.

known=$(last_fault)

# protect_unit UNIT [OPTION...]: until the test ends.
protect_unit() {
	defer "mtectl disable --unit $1"
	mtectl enable --unit "$@"
}

# override UNIT LINE...: adds to its [Service] section.
override() {
	mkdir -p "/run/systemd/system/$1.service.d"
	defer "rm -r /run/systemd/system/$1.service.d"
	printf '%s\n' '[Service]' "${@:2}" >"/run/systemd/system/$1.service.d/test.conf"
}

start_unit() {
	defer "systemctl stop $1"
	systemctl start "$1" || fail "$(journalctl -o cat -n 30 -u "$1")"
}

# expect_protected UNIT PROCESSES: it has at least that many, all protected from their start.
# The kernel must confirm that their memory has tags, and none may have faulted.
expect_protected() {
	local statuses
	statuses=$(mtectl status --json | jq -s --arg unit "$1.service" 'map(select(.unit == $unit))')
	expect_json "$statuses" "length >= $2 and all(.protected and .from_start and (.audit | not))"
	expect_json "$statuses" "any(.pid == $(main_pid "$1"))"
	expect_json "$(count_tags "$(main_pid "$1")")" '. > 1000'
	expect_equal "$(faults_after "$known")" ""
}

# restarts_protected UNIT PROCESSES CHECK: as an operator would do it. The service passes a
# trial in audit mode while it runs, and is then restarted under an enforcing rule.
restarts_protected() {
	local before
	start_unit "$1"
	"$3"
	before=$(main_pid "$1")
	protect_unit "$1" --audit
	"$3"
	mtectl enable --unit "$1"
	systemctl restart "$1" || fail "$(journalctl -o cat -n 30 -u "$1")"
	(($(main_pid "$1") != before))
	"$3"
	expect_protected "$1" "$2"
}

serves_php() {
	expect_equal "$(curl -sSf 'http://127.0.0.1/index.php?word=caf%C3%A9')" '["caf?",1000,"root"]'
}

# PHP loads its extensions with RTLD_DEEPBIND, so that they call libc's own free().
test_apache_with_php() {
	ln -sft /etc/apache2/mods-enabled ../mods-available/{authz_core.load,{mpm_prefork,php8.4}.{load,conf}}
	printf '%s\n' 'ServerName localhost' 'DocumentRoot /var/www/html' >/etc/apache2/conf-enabled/test.conf
	printf '%s\n' zend_extension=opcache extension={ctype,iconv,posix} >/etc/php/8.4/apache2/conf.d/test.ini
	cat >/var/www/html/index.php <<-'EOF'
		<?php
		$numbers = array_filter(array_map('strval', range(1, 1000)), 'ctype_digit');
		$word = preg_replace('/[^a-z]/', '?', iconv('UTF-8', 'ISO-8859-1', $_GET['word']));
		echo json_encode([$word, count($numbers), posix_getpwuid(0)['name']]);
	EOF
	restarts_protected apache2 2 serves_php
}

serves_page() {
	expect_equal "$(curl -sSf http://127.0.0.1:6400/)" hello
}

test_nginx() {
	echo 'server { listen 127.0.0.1:6400; return 200 hello; }' >/etc/nginx/conf.d/test.conf
	restarts_protected nginx 2 serves_page
}

# copy_seed NAME: an empty database, in /srv/NAME.
copy_seed() {
	defer "rm -r /srv/$1"
	cp -r "/srv/seeds/$1" /srv
	chown -R server: "/srv/$1"
	chmod 700 "/srv/$1"
}

mariadb_answers() {
	expect_equal "$(mariadb --no-defaults --socket=/srv/mariadb/socket -NBe 'SELECT sum(seq) FROM mysql.seq_1_to_1000')" 500500
}

test_mariadb() {
	copy_seed mariadb
	override mariadb User=server Group=server ExecStartPost= \
		'Environment="MYSQLD_OPTS=--no-defaults --datadir=/srv/mariadb --socket=socket --skip-networking --innodb-log-file-size=32M"'
	restarts_protected mariadb 1 mariadb_answers
}

postgresql_answers() {
	expect_equal "$(/usr/lib/postgresql/17/bin/psql -h 127.0.0.1 -U server -Atc 'SELECT sum(i) FROM generate_series(1, 1000) i' postgres)" 500500
}

test_postgresql() {
	local cluster=/etc/postgresql/17/main
	copy_seed postgresql
	install -d -o server $cluster {,/var}/run/postgresql /var/log/postgresql
	printf "%s = '%s'\n" data_directory /srv/postgresql hba_file /srv/postgresql/pg_hba.conf \
		external_pid_file /run/postgresql/17-main.pid >$cluster/postgresql.conf
	chown server: $cluster/postgresql.conf
	restarts_protected postgresql@17-main 4 postgresql_answers
}

resolves() {
	expect_match "$(getent hosts db.example.)" '^127\.0\.0\.7 '
}

test_unbound_under_apparmor() {
	local file profile=/etc/apparmor.d/usr.sbin.unbound
	cat >/etc/unbound/unbound.conf <<-EOF
		server:
		username: server
		local-zone: "." static
		local-data: "db.example. A 127.0.0.7"
	EOF
	touch /etc/apparmor.d/local/usr.sbin.unbound
	defer apparmor_parser --remove $profile
	apparmor_parser --skip-cache $profile
	for file in /dev/mtectl /proc/self/mem; do
		expect_match "$(expect_status 1 aa-exec -p unbound -- head -c 0 $file 2>&1)" "$file.*Permission denied"
	done
	restarts_protected unbound 1 resolves
	expect_equal "$(<"/proc/$(main_pid unbound)/attr/current")" 'unbound (enforce)'
}

# No heap of ours fits a musl program. It runs as it is, and the next command is protected.
test_musl_before_the_service() {
	override redis-server ExecStartPre=/opt/plain-musl NoExecPaths= "StandardOutput=append:$PWD/output"
	protect_unit redis-server
	start_unit redis-server
	expect_equal "$(sed 1q output)" ready
	expect_equal "$(redis-cli ping)" PONG
	expect_protected redis-server 1
}

CTYPES=(python3 -S "$PROGRAMS/runtimes/ctypes_free.py")

expect_ctypes_works() {
	expect_equal "$(ask)" 'tagged tagged tagged'
	expect_json "$(status_of "$pid")" .protected
	finish 0
	expect_equal "$(faults_after "$known")" ""
}

test_ctypes_under_a_rule() {
	configure <<<$'[Rule]\n'"Executable=$(realpath /usr/bin/python3)"
	start "${CTYPES[@]}"
	expect_json "$(status_of "$pid")" .from_start
	expect_ctypes_works
}

test_ctypes_under_run() {
	start mtectl run -- "${CTYPES[@]}"
	expect_ctypes_works
}

test_ctypes_under_run_without_daemon_or_module() {
	unload_module
	start as_user 1000 mtectl run -- "${CTYPES[@]}"
	expect_equal "$(ask)" 'tagged tagged tagged'
	finish 0
}
