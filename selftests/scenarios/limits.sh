# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Input without end is refused, within 64 MB and 20 s of CPU time.

capped() {
	prlimit --data=64000000 --cpu=20 "$@"
}

test_import_lines() {
	expect_error 1 "longer than 2 MiB" capped mtectl import --db db <(tr '\0' '[' </dev/zero || true)
	expect_error 1 "not a JSON object" capped mtectl import --db db <(head -c 2000000 /dev/zero | tr '\0' '[')
	[[ ! -e db ]]
}

test_configuration() {
	local file=/etc/mtectl/mtectld.conf.d/test.conf
	expect_error 1 "far too long" capped mtectl check-config /dev/zero
	configure </dev/null
	{ yes '# comment' || true; } | head -c 2000000 >$file
	truncate -s 100G $file
	expect_error 1 "larger than 1 MiB" capped mtectl check-config
	seq -f $'[Rule]\nCGroup=/%g' 1001 >$file
	expect_error 1 "more than 1000 rules" capped mtectl check-config
	expect_error 1 "more than 1000 rules" mtectl reload
}
