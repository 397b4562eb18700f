# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Not for the guest: selftests/fleet/run runs these natively, on the output of two hosts.

HOSTS=$TOP/build/hosts
BUGS='["use-after-free",2000,2] ["buffer-overflow",2,2] ["use-after-free",1,1] ["use-after-free",2,2]'

expect_bugs() {
	expect_equal "$(mtectl bugs --json --db "$@" | jq -c '[.cause, .count, .hosts]' | sort | paste -sd' ')" \
		"$(tr ' ' '\n' <<<"$BUGS" | sort | paste -sd' ')"
}

test_exports_merge_once() {
	local bug
	mtectl import --db fleet.db "$HOSTS"/*.jsonl
	expect_bugs fleet.db
	expect_bugs fleet.db --since 2000-01-01
	expect_match "$(cat "$HOSTS"/*.jsonl | mtectl import --db fleet.db)" '^Imported 0 faults'
	expect_bugs fleet.db
	expect_equal "$(mtectl export --db fleet.db | jq -c 'del(.id)')" "$(jq -c 'del(.id)' "$HOSTS"/*.jsonl)"

	bug=$(mtectl faults --json --db fleet.db | jq -rs '.[0].bug')
	expect_match "$(mtectl show --db fleet.db "$bug")" '^use-after-free: read 24 bytes into a 96-byte block.* on alpha'
}

test_remote_journals() {
	mtectl import --db fleet.db "$HOSTS/remote"
	expect_bugs fleet.db
	expect_match "$(mtectl import --db fleet.db "$HOSTS/remote" "$HOSTS"/*.jsonl)" '^Imported 0 faults'
}

test_files_as_people_save_them() {
	{ printf '\xef\xbb\xbf' && sed 's/$/\r\n/' "$HOSTS/alpha.jsonl"; } >windows
	jq -cS . "$HOSTS/beta.jsonl" | sed 's/,"/, "/g' | head -c -1 >sorted
	mtectl import --db fleet.db windows sorted
	expect_bugs fleet.db
}

test_bad_input_changes_nothing() {
	{ cat "$HOSTS/beta.jsonl" && head -c 300 "$HOSTS/beta.jsonl"; } >cut.jsonl
	expect_error 1 "cut.jsonl:[0-9]+: this is not a JSON object" mtectl import --db fleet.db cut.jsonl
	[[ ! -e fleet.db ]]
	mtectl import --db fleet.db "$HOSTS/alpha.jsonl"
	cp fleet.db before.db
	expect_error 1 "cut.jsonl" mtectl import --db fleet.db cut.jsonl
	jq -c '.format = 2' "$HOSTS/beta.jsonl" | expect_error 1 ":1: .*newer format" mtectl import --db fleet.db
	jq -c '.count = -1' "$HOSTS/beta.jsonl" | expect_error 1 '"count" is not' mtectl import --db fleet.db
	head -c 3000000 /dev/zero | tr '\0' x >long
	expect_error 1 "longer than 2 MiB" mtectl import --db fleet.db long
	expect_error 1 "not UTF-8" mtectl import --db fleet.db /dev/zero
	expect_error 1 "no journal entries" mtectl import --db fleet.db .
	expect_error 1 "no fault store" mtectl import --db cut.jsonl "$HOSTS/beta.jsonl"
	expect_error 1 "cannot use the store" mtectl bugs --db missing.db
	cmp fleet.db before.db
}

test_page() {
	jq -sc '.[0] | .host = "<script>x</script>" | .bug = "1-\u0027><b>" | .stack[0].function = "f<int>&\u001b"' \
		"$HOSTS/alpha.jsonl" | mtectl import --db fleet.db - "$HOSTS"/*.jsonl
	mtectl report --db fleet.db >page.html
	expect_match "$(<page.html)" '5 bugs and 2,006 faults.*2,000 faults on 2 hosts.*<rect .*alpha.*Freed at'
	grep -qF 'f&#60;int&#62;&#38;\x1b' page.html
	expect_status 1 grep -E '<script|<b>|src=|http:|https:' page.html
	expect_match "$(mtectl report --db fleet.db --unit none)" 'No faults'
}

test_alert_rules() {
	promtool test rules "$TOP/selftests/fleet/alerts.yml"
}
