# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Working copies of the Linux source. Runs in the toolbox, after cache.sh.

export ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-

# linux_copy DIRECTORY: hard links, so files must be replaced and never edited.
linux_copy() {
	cp -al "$("${vm:?}/kernel" source)/linux" "$1"
}

# linux_patch DIRECTORY: applies the series.
linux_patch() {
	local name
	while read -r name; do
		patch -d "$1" -p1 --force --no-backup-if-mismatch <"${top:?}/patches/$name"
	done <"${top:?}/patches/series"
}
