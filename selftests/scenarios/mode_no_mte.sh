# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# libmtectl's mode calls on a CPU without MTE.

test_api() {
	mode-api none
}
