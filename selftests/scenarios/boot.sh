# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What selftests/packages/boot finds in the guests that it has prepared.

# The unit's time limit, and some for the rest of the boot.
MAX_DELAY_SECONDS=40

test_service_is_protected_from_its_start() {
	wait_for systemctl is-active early
	wait_for has_status "$(main_pid early)" '.name == "sleep" and .protected and .from_start'

	# The rule was written after the generators ran. At the next boot they would see it.
	systemctl daemon-reload
	expect_match "$(systemctl show -P Wants basic.target)" mtectld.service
}

test_hung_daemon_does_not_stop_it() {
	local began reached
	wait_for systemctl is-active early
	began=$(systemctl show -P ActiveEnterTimestampMonotonic sysinit.target)
	reached=$(systemctl show -P ActiveEnterTimestampMonotonic early)
	expect_json $(((reached - began) / 1000000)) ". >= 20 and . < $MAX_DELAY_SECONDS"
}
