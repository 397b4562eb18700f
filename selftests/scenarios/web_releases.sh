# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# The adapters for nginx and APR, on other releases' builds and other workloads. See pools/long.

# shellcheck source=selftests/pools/lib.sh
. "$PROGRAMS/pools/lib.sh"
# shellcheck source=selftests/servers/compare.sh
. "$PROGRAMS/servers/compare.sh"

check_nginx() {
	use_nginx
	check_build nginx
	same_answers nginx-modules 12 '.adapters == ["nginx"]'
}

check_apr() {
	use_apr
	check_build apache2
	same_answers apache 7 '.adapters == ["APR"]'
}

test_nginx_debian_11() {
	use_release bullseye
	check_nginx
}

test_nginx_debian_12() {
	use_release bookworm
	check_nginx
}

test_nginx_debian_13() {
	check_nginx
}

test_nginx_sid() {
	use_release sid
	check_nginx
}

# nginx 1.18 measures the capture as it is, and then copies it escaped: 20 bytes become 60.
test_overflow_in_nginx_rewrite() {
	local how known
	use_release bullseye
	cat >nginx.conf <<-EOF
		daemon off;
		master_process off;
		pid nginx.pid;
		error_log stderr;
		events {}
		http {
			access_log off;
			$(printf '%s_temp_path temporary;' client_body proxy fastcgi uwsgi scgi)
			server {
				listen 127.0.0.1:$port;
				location ~ ^/old/(.*)$ { rewrite ^/old/(.*)$ /new?moved=1; set \$name \$1; return 204; }
			}
		}
	EOF
	for how in run enable; do
		known=$(last_fault)
		become_peer "$([[ $how == run ]] && echo mtectl || echo usual)" nginx -p "$PWD" -c nginx.conf &
		pid=$!
		wait_for curl -sf "http://127.0.0.1:$port/old/correct"
		[[ $how == run ]] || mtectl enable --pid "$pid"
		curl -sf "http://127.0.0.1:$port/old/correct"
		expect_status 52 curl -s "http://127.0.0.1:$port/old/++++++++++++++++++++"
		expect_status "$KILLED_BY_SIGSEGV" wait "$pid"
		expect_json "$(faults_after "$known")" '.cause == "buffer-overflow" and .allocator == "nginx" and
			.stack[0].function == "ngx_escape_uri" and .alloc_stack[0].function == "ngx_http_script_complex_value_code"'
	done
}

test_apr_debian_11() {
	use_release bullseye
	check_apr
}

test_apr_debian_12() {
	use_release bookworm
	mpm=worker check_apr
}

test_apr_debian_13() {
	mpm=prefork check_apr
}

test_apr_sid() {
	use_release sid
	check_apr
}

has_started() {
	(($(grep -c 'resuming normal operations' error.log) == $1))
}

# Modules keep pointers into the configuration's pool, which each restart clears.
test_apache_restarts_with_every_module() {
	local modules=/etc/apache2/mods-available known signal starts=1
	known=$(last_fault)
	{
		printf "Include $modules/%s.load\n" mpm_prefork cache dav dbd ldap proxy session slotmem_shm
		find $modules -name '*.load' ! -name 'mpm_*' ! -name cgid.load ! -name 'heart*' | sort | sed 's/^/Include /'
		printf '%s\n' 'ServerName localhost' "Listen 127.0.0.1:$port" 'User server' 'Group server' 'PidFile pid' \
			'ErrorLog error.log' 'TypesConfig /dev/null' 'StartServers 1' 'MinSpareServers 1' "DocumentRoot $PWD" \
			'AddHandler cgi-script .cgi' 'AddHandler application/x-httpd-php .php' 'Options +ExecCGI +Indexes' \
			'<Location /status>' 'SetHandler server-status' '</Location>' \
			'<Location /info>' 'SetHandler server-info' '</Location>' 'DefaultRuntimeDir .'
	} >httpd.conf
	echo '<?php echo getenv("QUERY_STRING");' >page.php
	install /dev/stdin page.cgi <<<$'#!/bin/sh\nprintf "Content-Type: text/plain\\n\\n%s" "$QUERY_STRING"'
	touch error.log
	setsid mtectl run -- apache2 -d "$PWD" -f httpd.conf -DFOREGROUND &
	pid=$!
	defer pkill -KILL -s "$pid"
	for signal in HUP USR1 TERM; do
		wait_for has_started $((starts++))
		expect_equal "$(curl -sSf "http://127.0.0.1:$port/page.{php,cgi}?a")" aa
		curl -sSf --fail-early "http://127.0.0.1:$port/{,status,info}" >/dev/null
		has_status "$pid" '.protected and (.adapters | index("APR"))'
		kill -$signal "$pid"
	done
	expect_status 0 wait "$pid"
	expect_equal "$(faults_after "$known")" ""
}
