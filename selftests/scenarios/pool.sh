# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# shellcheck source=selftests/pool/lib.sh
. "$PROGRAMS/pool-lib.sh"

test_with_module() {
	stop_daemon
	pool-tests "tags,one-pass$(lazy_views)" frames files views helpers cache device
}

test_without_module() {
	unload_module
	pool-tests "tags$(lazy_views)" frames files views helpers cache
}

test_permission_hooks() {
	pool-tests tags,one-pass fanotify
}

test_huge_pages() {
	local hugetlb=
	stop_daemon
	# Linux tags reserved huge pages from 6.13 on.
	[[ $(uname -r) == 6.12.* ]] || hugetlb=,hugetlb
	defer sysctl -q vm.nr_hugepages=0
	sysctl -q vm.nr_hugepages=$((32768 / $(awk '/^Hugepagesize/ { print $2 }' /proc/meminfo)))
	pool-tests tags,one-pass$hugetlb huge
}

test_links_libc_only() {
	expect_equal "$(/lib/ld-linux-aarch64.so.1 --list /usr/lib/aarch64-linux-gnu/libmtectl.so |
		awk '/=>/ { print $1 }')" libc.so.6
	grep -q -- -lmtectl /usr/lib/aarch64-linux-gnu/pkgconfig/mtectl.pc
	pool-headers
}

# expect_report STATUS JQ-CONDITION COMMAND...
expect_report() {
	"${@:3}" &
	pid=$!
	expect_status "$1" wait "$pid"
	expect_json "$(faults_of "$pid")" "
		def passes(name): any(.[]; .function == name);
		$2"
}

# expect_bug NAME JQ-CONDITION
expect_bug() {
	head -c 70000 /dev/zero >pages
	expect_report "$KILLED_BY_SIGSEGV" "(.stack | passes(\"$1\")) and $2" pool-bug "$1" pages
}

test_reports() {
	local page=".pool == \"buffers\" and .file == \"$PWD/pages\" and .file_offset == 20480 and
		(.alloc_stack | passes(\"load_page\"))"
	local stale="$page and .cause == \"stale-frame\" and .frame == 3 and (.uncertain | not)"

	expect_bug stale "$stale and .block_offset == 100 and (.free_stack | passes(\"evict_page\"))"
	expect_match "$(mtectl show "$(faults_of "$pid" | jq .id)")" \
		"3 of pool buffers.*pages at offset 20480.*Evicted at.*evict_page.*Loaded at.*load_page"
	expect_bug released "$stale and (.free_stack | passes(\"released\"))"
	expect_bug evicted_by_child "$stale and (.free_stack | passes(\"evict_page\"))"
	expect_bug overflow "$page and .cause == \"buffer-overflow\" and .frame == 3 and .block_offset == 4096"
	expect_bug overflow_last "$page and .cause == \"buffer-overflow\" and .frame == 7"
	expect_bug underflow "$page and .cause == \"buffer-underflow\" and .frame == 3"
	expect_bug sqlite_stale '.cause == "stale-frame" and .pool == "sqlite-4096-0" and .file_offset == 20480'
}

test_view_reports() {
	local view=".pool == \"view\" and .file == \"$PWD/pages\""

	expect_bug view_overflow "$view and .cause == \"buffer-overflow\""
	expect_bug view_closed "$view and .cause == \"stale-frame\" and (.free_stack | passes(\"view_closed\"))"
}

test_stale_pin_escapes_the_heap_but_not_the_pool() {
	expect_equal "$(mtectl run -- pool-btree a)" "the sum is right"
	expect_equal "$(pool-btree b --malloc)" "the sum is right"

	run_program 0 -- pool-btree c --malloc --bug >output
	expect_equal "$(<output), faults: $(faults_of "$pid")" "the sum is wrong, faults: "

	expect_report "$KILLED_BY_SIGSEGV" '.cause == "stale-frame" and .pool == "btree" and
		(.stack | passes("join")) and (.free_stack | passes("look_up"))' pool-btree d --bug
}

test_sqlite() {
	expect_same_orders db "journal_mode=wal; PRAGMA cache_size=20"
	expect_same_orders db "auto_vacuum=full; PRAGMA page_size=1024; PRAGMA cache_size=20"
	expect_same_orders :memory: "auto_vacuum=full; PRAGMA page_size=65536"
}
