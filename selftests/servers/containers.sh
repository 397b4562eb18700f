# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# No server, but what servers are made of. $container is list, queue, hash or map.

serve() {
	launch_shell "$SERVERS/containers" "$container"
	echo 0 | converse >/dev/null
}

work() {
	echo $((scale * 5000)) | converse
}
