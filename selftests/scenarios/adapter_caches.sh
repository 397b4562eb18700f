# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# The adapters for SQLite's lookaside, pymalloc and Memcached's caches. Needs --root servers.

RUNTIMES=$PROGRAMS/runtimes

expect_fault() {
	proceed "$1"
	finish "$KILLED_BY_SIGSEGV"
	expect_json "$(faults_of "$pid")" "$2"
}

test_sqlite() {
	start "$RUNTIMES/statement"
	mtectl enable --heap-only --pid "$pid"
	expect_json "$(status_of "$pid")" '.protected and .heap_only and .adapters == []'
	expect_equal "$(ask use)" lookaside
	mtectl enable --pid "$pid"
	expect_json "$(status_of "$pid")" '.adapters == ["SQLite"] and .uncovered_allocators == []'
	expect_equal "$(ask query) $(ask strain)" "none none"
	mtectl disable --pid "$pid"
	expect_equal "$(ask query)" lookaside
	mtectl enable --pid "$pid"
	expect_fault use '.cause == "use-after-free" and .allocator == "lookaside" and .block_size > 40'

	start mtectl run -- "$RUNTIMES/statement"
	expect_fault use '.cause == "use-after-free" and .allocator == "lookaside"'
}

test_sqlite_built_in() {
	start "$RUNTIMES/statement-built-in"
	mtectl enable --pid "$pid"
	expect_json "$(status_of "$pid")" '.adapters == ["SQLite"]'
	expect_equal "$(ask query) $(ask strain)" "none none"
	expect_fault use '.cause == "use-after-free"'
}

test_python() {
	local python=(python3 -S "$RUNTIMES/extension.py") object='.allocator == "pymalloc" and .block_size == 32'
	start "${python[@]}"
	mtectl enable --pid "$pid"
	expect_json "$(status_of "$pid")" '.adapters == ["CPython"]'
	expect_equal "$(ask look)" tagged
	mtectl disable --pid "$pid"
	expect_equal "$(ask look)" untagged
	mtectl enable --pid "$pid"
	expect_fault past_end ".cause == \"buffer-overflow\" and $object"

	start mtectl run -- "${python[@]}"
	expect_fault after_free ".cause == \"use-after-free\" and $object"
	start mtectl run --heap-only -- "${python[@]}"
	expect_equal "$(ask look)" untagged
	finish 0
}

test_memcached() {
	LD_PRELOAD=$RUNTIMES/cache_bug.so memcached --user=root --unix-socket=socket &
	pid=$!
	wait_for test -S socket
	mtectl enable --pid "$pid"
	expect_json "$(status_of "$pid")" '.adapters == ["Memcached"] and .carves == "slabs"'
	kill -USR2 "$pid"
	expect_status "$KILLED_BY_SIGSEGV" wait "$pid"
	expect_json "$(faults_of "$pid")" '.cause == "use-after-free" and .allocator == "memcached" and
		.block_size == 176 and .free_stack[0].function == "use_after_free"'
}
