# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Not for the guest: this machine's packages, among packager.packages.

test_store_outlives_the_purge() {
	local architecture deb debs
	architecture=$(dpkg --print-architecture)
	debs=("$TOP/build/deb/${architecture#arm64}"/{mtectl,libmtectl0}_*.deb)
	# On arm64 the guest has installed them.
	[[ $architecture == arm64 ]] || apt-get --simulate install "${debs[@]}"
	for deb in "${debs[@]}"; do
		dpkg-deb --extract "$deb" .
	done
	LD_LIBRARY_PATH=$(echo "$PWD"/usr/lib/*-gnu) usr/bin/mtectl export --db "$TOP/build/packages/mtectl/faults.db" |
		cmp - "$TOP/build/packages/faults"
}
