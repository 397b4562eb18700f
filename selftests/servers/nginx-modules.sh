# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# nginx 1.18 or later, with the modules that free, reset or keep pools in ways of their own.

serve() {
	mkdir -p files/uploads
	seq 2500 >files/long.txt
	echo '<!--#set var="a" value="b" --><!--#echo var="a" --> <!--#include virtual="/proxied/page/7" --> old' \
		>files/parsed.html
	cp /srv/seeds/nginx/*.pem .
	cat >nginx.conf <<-EOF
		daemon off;
		pid nginx.pid;
		error_log server.log;
		events {}
		http {
			access_log access.log;
			$(printf '%s_temp_path temporary;' client_body proxy fastcgi uwsgi scgi)
			proxy_cache_path cache keys_zone=cache:64k;
			limit_req_zone \$binary_remote_addr zone=limit:64k rate=1000r/s;
			geo \$place { default far; 127.0.0.0/8 near; }
			map \$uri \$kind { hostnames; default other; *.txt text; ~^/page/(?<number>\\d+) page\$number; }
			upstream self { server 127.0.0.1:$port; keepalive 2; }
			open_file_cache max=4;
			server {
				listen 127.0.0.1:$port;
				listen 127.0.0.1:$((port + 1)) ssl http2;
				server_name localhost *.example;
				ssl_certificate certificate.pem;
				ssl_certificate_key key.pem;
				root files;
				gzip on;
				gzip_types *;
				add_header Kind \$kind;
				location /page/ { limit_req zone=limit burst=100; return 200 "\$place \$kind \$args"; }
				location /old/ { rewrite ^/old/(.*)$ /page/\$1?moved=1 last; }
				location = /parsed.html { ssi on; sub_filter old new; add_after_body /page/1; charset utf-8; }
				location /proxied/ { proxy_pass http://self/; proxy_http_version 1.1; proxy_set_header Connection ""; }
				location /small/ { proxy_pass http://self/; proxy_buffer_size 512; proxy_buffers 4 512; }
				location /cached/ { proxy_pass http://self/; proxy_cache cache; proxy_cache_valid 1h; }
				location /unzipped/ { proxy_pass http://self/; proxy_http_version 1.1; proxy_set_header Accept-Encoding gzip; gunzip on; }
				location /uploads/ { dav_methods PUT DELETE; autoindex on; autoindex_format xml; }
				location /guarded { auth_request /page/2; try_files \$uri /long.txt =404; }
			}
		}
	EOF
	launch nginx -p "$PWD" -c nginx.conf
	await curl -f "http://127.0.0.1:$port/page/1"
}

has_replaced() {
	! members | grep -qxF "$1"
}

work() {
	local site worker
	for site in "http://127.0.0.1:$port" "https://127.0.0.1:$((port + 1))"; do
		curl -sSk --fail-early --compressed -H "Cookie: $(printf %3000s long | tr ' ' x)" \
			"$site/{page/3?a=b,old/4,parsed.html,guarded,missing}" "$site/{proxied,small,cached,unzipped}/long.txt" | cksum
		curl -sSk --fail-early -T files/long.txt "$site/proxied/uploads/$1" --next -k -r 5-50 "$site/uploads/$1" \
			--next -k -X DELETE "$site/uploads/$1" --next -k "$site/uploads/" | cksum
		# A client that goes away in the middle of an answer.
		curl -sk --compressed --max-filesize 100 "$site/long.txt" >/dev/null || true
	done
	if (($1 == 2)); then
		worker=$(pgrep -P "$pid" -f worker)
		kill -HUP "$pid"
		await has_replaced "$worker"
	fi
}

verify() {
	awk '$9 != 499 { print $9 }' access.log | sort -u
	grep -E '\[(crit|alert)\].*(signal|failed)' server.log | grep -v 'could not open error log' || true
}
