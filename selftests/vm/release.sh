# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For the recipes that take arm64 packages from any release of Debian. Runs in the toolbox.

# apt_use_release RELEASE [deb-src]: later calls of apt see only that release, and nothing installed.
apt_use_release() {
	mkdir -p /tmp/apt/lists/partial
	printf "%s http://deb.debian.org/debian $1 main\n" deb "${@:2}" >/tmp/apt/sources.list
	export APT_CONFIG=/tmp/apt/config
	# Sid's index expires within a week. Its signature is still checked.
	cat >$APT_CONFIG <<-EOF
		Dir::State::lists "/tmp/apt/lists";
		Dir::State::status "/dev/null";
		Dir::Cache "/tmp/apt";
		Dir::Etc::sourcelist "/tmp/apt/sources.list";
		APT::Architecture "arm64";
		APT::Architectures { "arm64"; };
		APT::Install-Recommends "false";
		APT::Sandbox::User "root";
		Acquire::Check-Valid-Until "false";
		Acquire::Languages "none";
		Acquire::Retries "3";
	EOF
	apt-get update
}
