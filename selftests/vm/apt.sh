# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Single Debian packages, without their dependencies. Runs in the toolbox.

# apt_use SUITE: later calls prefer SUITE, which is trixie or trixie-backports.
apt_use() {
	mkdir -p /tmp/apt/lists/partial
	sed '1{p;s/ trixie / trixie-backports /}' /etc/apt/sources.list >/tmp/apt/sources.list
	export APT_CONFIG=/tmp/apt/config
	cat >"$APT_CONFIG" <<-EOF
		Dir::State::lists "/tmp/apt/lists";
		Dir::Cache "/tmp/apt";
		Dir::Etc::sourcelist "/tmp/apt/sources.list";
		APT::Sandbox::User "root";
		APT::Default-Release "$1";
		Acquire::Retries "3";
	EOF
	apt-get update
}

# apt_depends PACKAGE PATTERN: the names of PACKAGE's dependencies that match.
apt_depends() {
	apt-cache depends "$1" | sed -nE 's/.*Depends: <?([^:>]*).*/\1/p' | grep -E "$2"
}

# apt_unpack DIRECTORY PACKAGE...
apt_unpack() {
	local dir=$1 debs deb
	shift
	debs=$(mktemp -d)
	(cd "$debs" && apt-get download "$@")
	mkdir -p "$dir"
	for deb in "$debs"/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x -C "$dir" --no-same-owner
	done
	rm -r "$debs"
}
