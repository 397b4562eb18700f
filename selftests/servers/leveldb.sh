# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154

serve() {
	launch_shell "$SERVERS/leveldb" database
	echo 0 | converse >/dev/null
}

work() {
	echo $((scale * 1200)) | converse
}
