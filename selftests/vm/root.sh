# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For the recipes of guest disks. DIRECTORY/root is the tree while it is being made.

# root_unpack DIRECTORY PACKAGE-LIST...
root_unpack() {
	unpack_debian "$1/root" <(cat "${@:2}") --variant=extract --architectures=arm64
}

# root_configure DIRECTORY: what the packages' maintainer scripts would have done.
root_configure() (
	cd "$1/root" || exit
	mkdir -p dev mnt/share root var/lib/redis var/log/redis
	ln -sfn /run var/run
	ln -sf mawk usr/bin/awk
	ln -sf less usr/bin/pager
	cp usr/share/base-passwd/passwd.master etc/passwd
	cp usr/share/base-passwd/group.master etc/group
	cp usr/share/libc-bin/nsswitch.conf etc/
	echo 'u redis - - /var/lib/redis' >usr/lib/sysusers.d/redis.conf
	printf 'd /var/%s/redis 0750 redis redis\n' lib log >usr/lib/tmpfiles.d/redis.conf
	systemd-sysusers --root=.
	echo '127.0.0.1 localhost guest' >etc/hosts
	echo guest >etc/hostname
	: >etc/resolv.conf
	# Only the benchmark that measures core dumps turns them on.
	rm usr/lib/sysctl.d/50-coredump.conf usr/lib/systemd/system/sockets.target.wants/systemd-coredump.socket \
		usr/lib/systemd/system.conf.d/20-coredump-debian.conf
)

# root_pack DIRECTORY: the disk, and the busybox that mounts it.
root_pack() {
	cp "$1/root/usr/bin/busybox" "$1"
	# An ordinary user cannot read files of mode 0, such as a new /etc/shadow.
	chmod -R u+rX "$1/root"
	rm -f "$1/disk"
	mke2fs -q -t ext4 -O ^has_journal -d "$1/root" "$1/disk" 8G
}
