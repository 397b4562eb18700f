# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154

accepts() {
	: <>/dev/tcp/127.0.0.1/"$port"
}

serve() {
	launch memcached --listen=127.0.0.1 --port="$port" --memory-limit=1024
	await accepts
}

# Connections are nearly all that it allocates outside its slabs, so each round has more.
work() (
	for _ in $(seq $(($1 * 20))); do
		exec {client}<>"/dev/tcp/127.0.0.1/$port"
		printf 'get nothing\r\n' >&"$client"
		read -r _ <&"$client"
	done
	ycsb memcached "$port" $((scale * 200)) $((effort * 120)) "$1"
)
