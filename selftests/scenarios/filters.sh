# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# The heap is not preloaded where a system-call filter could kill the program for that.

# filtered_unit NAME LINE...
filtered_unit() {
	defer rm "/run/systemd/system/$1.service"
	printf '%s\n' '[Service]' Type=oneshot "ExecStart=$PROGRAMS/bug none" "${@:2}" >"/run/systemd/system/$1.service"
}

preloaded_units() {
	find /etc/systemd/system -name zz-mtectl.conf -printf '%h\n' | sed 's|.*/||' | sort | paste -sd' '
}

test_stopped_units_are_refused() {
	filtered_unit killed SystemCallFilter=~prctl
	filtered_unit failing SystemCallFilter=~prctl:EPERM
	filtered_unit listed 'SystemCallFilter=@system-service' 'SystemCallFilter=~ioctl' SystemCallErrorNumber=EPERM
	expect_error 1 "filter of killed.service forbids prctl" mtectl enable --unit killed
	expect_error 1 "forbids prctl" mtectl enable --unit failing
	expect_error 1 "forbids ioctl" mtectl enable --unit listed --audit
	expect_equal "$(preloaded_units)" ""
	systemctl start killed
}

test_rules_leave_such_units_alone() {
	filtered_unit killed@ SystemCallFilter=~getpid
	filtered_unit harmless SystemCallFilter=~getrandom SystemCallErrorNumber=EPERM
	configure <<<$'[Rule]\nUnit=killed@.service\n[Rule]\nUnit=harmless\n[Rule]\nUnit=later'
	expect_equal "$(preloaded_units)" harmless.service.d
	systemctl start killed@one harmless

	echo SystemCallFilter=~prctl:kill >>/run/systemd/system/harmless.service
	mtectl reload
	expect_equal "$(preloaded_units)" ""
	systemctl start harmless
	journalctl --sync
	expect_match "$(journalctl -o cat MTECTL_UNIT=harmless.service)" 'not preloaded: .* forbids prctl'
}

# under_filter FILTER COMMAND...
under_filter() {
	systemd-run --quiet --pipe --collect --unit=filtered -p "SystemCallFilter=$1" "${@:2}"
}

test_run_is_refused_under_a_filter() {
	expect_error 1 'filter in force here forbids pwrite64' under_filter '~pwrite64' mtectl run -- "$PROGRAMS/bug" none
	under_filter @system-service mtectl run -- "$PROGRAMS/bug" none
}
