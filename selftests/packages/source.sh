# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What build-clone has built and installed.
# shellcheck source=selftests/packages/servers.sh
. /mnt/share/servers.sh

test_main_job() {
	# The libraries that the -dev packages of the first step bring.
	dpkg --install /srv/debs/*.deb
	tar -xf /mnt/share/installed.tar -C / --keep-directory-symlink
	bash -ex /mnt/share/last-steps

	start_unit
	mtectl enable --pid "$(pid_at $UNIT_PORT)"
	expect_caught $UNIT_PORT
}
