# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154

# $mpm may name another of Apache's process models.
serve() {
	local module
	mkdir -p files/uploads
	awk -v count=$((scale * 40)) 'BEGIN {
		for (i = 1; i <= count; i++) {
			printf "<!--#echo var=\"DOCUMENT_NAME\" -->%" (1 + i * 7919 % 8000) "d\n", i >"files/" i ".html"
			close("files/" i ".html")
		}
	}'
	cp /srv/seeds/nginx/*.pem .
	for module in "mpm_${mpm:-event}" alias authz_core autoindex dav dav_fs deflate filter headers http2 include \
		mime proxy proxy_http rewrite socache_shmcb ssl; do
		echo "LoadModule ${module}_module /usr/lib/apache2/modules/mod_$module.so"
	done >httpd.conf
	cat >>httpd.conf <<-EOF
		ServerName localhost
		Listen 127.0.0.1:$port
		Listen 127.0.0.1:$((port + 1))
		PidFile httpd.pid
		DefaultRuntimeDir .
		StartServers 1
		ErrorLog server.log
		CustomLog access.log "%>s %h %t %r %b"
		DocumentRoot $PWD/files
		TypesConfig /dev/null
		AddType text/html .html
		DavLockDB locks
		Protocols h2 http/1.1
		SSLSessionCache shmcb:sessions
		RewriteEngine on
		RewriteRule ^/page/([0-9]+)$ /parsed/\$1.html?from=\$1 [PT,QSA]
		Alias /parsed $PWD/files
		ProxyPass /proxied http://127.0.0.1:$port
		<Location /parsed>
			Options +Includes
			SetOutputFilter INCLUDES;DEFLATE
			Header set Path expr=%{REQUEST_URI}
		</Location>
		<Location /uploads>
			Dav on
			Options +Indexes
		</Location>
		<VirtualHost 127.0.0.1:$((port + 1))>
			SSLEngine on
			SSLCertificateFile certificate.pem
			SSLCertificateKeyFile key.pem
		</VirtualHost>
	EOF
	launch apache2 -d "$PWD" -f httpd.conf -DFOREGROUND
	await curl -f "http://127.0.0.1:$port/1.html"
}

has_restarted() {
	(($(grep -c 'resuming normal operations' server.log) == 2))
}

work() {
	local plain=http://127.0.0.1:$port secure=https://127.0.0.1:$((port + 1)) all="[1-$((scale * 40))]"
	local some="[1-$((scale * 5))]"
	curl --silent --fail-early "$plain/$all.html" --next --compressed "$plain/page/$some?a=b" \
		--next "$plain/proxied/$some.html" --next -k --http2 "$secure/$some.html" \
		--next -k --http1.1 "$secure/$some.html" --next -T files/2.html "$plain/uploads/$1" \
		--next "$plain/uploads/" --next -X DELETE "$plain/uploads/$1" --next "$plain/missing" | cksum
	if (($1 == 2)); then
		kill -USR1 "$pid"
		await has_restarted
	fi
}

verify() {
	awk '{ print $1 }' access.log | sort -u
	grep -E ':(error|crit|alert|emerg)\]|exit signal' server.log || true
}
