# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Names that others choose stay text wherever they go.

# Also has a C1 control, a direction override, a surrogate and a noncharacter.
NAME=$'a\n<b>\e[2J\'"%n\\\xff\xc2\x9b\xe2\x80\xae\xed\xa0\x80\xef\xbf\xbf\nPRIORITY=0'
SHOWN='a\x0a<b>\x1b[2J'\''"%n\\xff\xc2\x9b\xe2\x80\xae\xed\xa0\x80\xef\xbf\xbf\x0aPRIORITY=0'

expect_plain() {
	expect_status 1 env LC_ALL=C grep -a '[^ -~]' "$@"
}

test_program_and_cgroup() {
	local group=/sys/fs/cgroup/${NAME//$'\n'/}.service id
	cp "$PROGRAMS/bug" "$NAME"
	configure <<<$'[Daemon]\nMetrics=yes'
	start "./$NAME" --wait overflow
	mkdir "$group"
	defer wait_for rmdir "${group@Q}"
	echo "$pid" >"$group/cgroup.procs"
	mtectl enable --pid "$pid" --why "$NAME" >tables
	mtectl status >>tables
	status_of "$pid" >json
	finish "$KILLED_BY_SIGSEGV"

	faults_of "$pid" >>json
	mtectl bugs --json --pid "$pid" >>json
	expect_json "$(jq -s . json)" 'length == 3 and all(.exe | endswith("\nPRIORITY=0"))'
	expect_status 1 grep -a $'\e' json
	id=$(faults_of "$pid" | jq .id)
	{ mtectl faults --pid "$pid" && mtectl bugs --pid "$pid" && mtectl show "$id"; } >>tables
	(($(grep -cF "$SHOWN" tables) >= 2))

	mtectl report --pid "$pid" >page
	grep -qF 'a\x0a&#60;b&#62;\x1b[2J&#39;&#34;%n' page
	expect_status 1 grep '<b>' page
	curl -sf http://127.0.0.1:9748/metrics >metrics
	grep -qF 'unit="a<b>\\x1b[2J'\''\"%n' metrics

	journalctl --sync
	journalctl -o cat --output-fields=MESSAGE,MTECTL_EXE,MTECTL_UNIT,MTECTL_WHY "MTECTL_PID=$pid" >journal
	expect_equal "$(grep -cF "$SHOWN" journal)" 4
	expect_equal "$(journalctl -q PRIORITY=0)" ""
	expect_plain tables page metrics journal
}

test_unit() {
	printf '[Service]\nExecStart=true\n' >'/run/systemd/system/odd\x2d:.service'
	defer rm /run/systemd/system/odd*
	defer mtectl disable --unit "'odd\x2d:'"
	mtectl enable --unit 'odd\x2d:' --why "$NAME"
	grep -qxF 'Unit="odd\x2d:.service"' /var/lib/mtectl/policy.conf
	expect_plain /var/lib/mtectl/policy.conf
	expect_error 2 "not a unit's name" mtectl enable --unit "$NAME"
	expect_plain error.err
}
