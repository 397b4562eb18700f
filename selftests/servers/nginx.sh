# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154

serve() {
	mkdir files
	awk -v count=$((scale * 40)) 'BEGIN {
		for (i = 1; i <= count; i++) {
			printf "%" (1 + i * 7919 % 8000) "d\n", i >"files/" i ".html"
			close("files/" i ".html")
		}
	}'
	cp /srv/seeds/nginx/*.pem .
	cat >nginx.conf <<-EOF
		daemon off;
		pid nginx.pid;
		worker_processes 2;
		events {}
		http {
			access_log access.log;
			$(printf '%s_temp_path temporary;' client_body proxy fastcgi uwsgi scgi)
			server {
				listen 127.0.0.1:$port;
				listen 127.0.0.1:$((port + 1)) ssl;
				ssl_certificate certificate.pem;
				ssl_certificate_key key.pem;
				location ~ \.html$ { root files; }
			}
		}
	EOF
	launch nginx -p "$PWD" -c nginx.conf -e server.log
	await curl -f "http://127.0.0.1:$port/1.html"
}

lacks() {
	! members | grep -qxF "$1"
}

# A new connection, and so a handshake, for every 20 requests over TLS.
work() {
	local workers first fetches=("http://127.0.0.1:$port/[1-$((scale * 40))].html")
	for ((first = 1; first < scale * 40; first += 20)); do
		fetches+=(--next -k "https://127.0.0.1:$((port + 1))/[$first-$((first + 18))].html"
			--next -k -H 'Connection: close' "https://127.0.0.1:$((port + 1))/$((first + 19)).html")
	done
	curl --silent --fail-early --http1.1 "${fetches[@]}" | cksum
	if (($1 == 2)); then
		workers=$(pgrep -P "$pid")
		kill -HUP "$pid"
		await lacks "$workers"
	fi
}

verify() {
	awk '{ print $9 }' access.log | uniq -c
	grep -v '\[notice\]' server.log || true
}
