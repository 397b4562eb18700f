# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash

test_daemon_units() {
	daemon-units
}
