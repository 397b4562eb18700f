# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# What a protected process loads, unloads and forbids itself later on.
# shellcheck source=selftests/runtimes/lib.sh
. "$PROGRAMS/runtimes/lib.sh"

expect_malloc_is_checked() {
	expect_equal "$(ask allocate malloc) $(ask free free)" "tagged freed"
	expect_use_after_free
}

# Sets $usual to what regex.so finds without mtectl.
search_unprotected() {
	usual=$("$RUNTIMES/regex" </dev/null | tail -n 1)
	expect_match "$usual" '^([0-9]+,){7}$'
}

# A handle on libc leads past the preloaded heap's exports, and past another allocator.
test_handle_on_libc() {
	local how
	for how in run enable; do
		start_loader $how
		expect_equal "$(ask allocate malloc) $(ask deep libc.so.6) $(ask grow realloc) $(ask free free)" \
			"tagged loaded tagged freed"
		expect_use_after_free

		LD_PRELOAD=$JEMALLOC start_loader $how
		expect_equal "$(ask deep libc.so.6)" loaded
		expect_malloc_is_checked
	done
}

# The namespace has second copies of libc and PCRE2.
test_namespace() {
	local how usual
	search_unprotected
	for how in run enable; do
		start_loader $how
		expect_equal "$(ask load "$RUNTIMES/regex.so") $(ask call search_all)" "loaded $usual"
		expect_equal "$(ask namespace "$RUNTIMES/regex.so") $(ask call search_all)" "loaded $usual"
		expect_malloc_is_checked
	done

	start "$RUNTIMES/loader"
	expect_equal "$(ask load "$RUNTIMES/regex.so") $(ask namespace "$RUNTIMES/regex.so")" "loaded loaded"
	expect_equal "$(ask allocate malloc)" untagged
	mtectl enable --pid "$pid"
	expect_equal "$(ask call search_all) $(ask grow realloc) $(ask free free)" "$usual tagged freed"
	expect_use_after_free
}

test_unloading() {
	local how usual mappings
	search_unprotected
	for how in run enable; do
		start_loader $how
		expect_equal "$(ask deep "$RUNTIMES/regex.so") $(ask close it)" "loaded closed"
		mappings=$(grep -c r-x "/proc/$pid/maps")
		expect_equal "$(ask reload libpcre2-8.so.0) $(grep -c r-x "/proc/$pid/maps")" "reloaded $mappings"
		expect_equal "$(ask deep "$RUNTIMES/regex.so") $(ask call search_all)" "loaded $usual"
		expect_malloc_is_checked
	done
}

test_disable_after_unloading() {
	start "$RUNTIMES/loader"
	expect_equal "$(ask deep libpcre2-8.so.0)" loaded
	mtectl enable --pid "$pid"
	expect_equal "$(ask close it) $(ask allocate malloc)" "closed tagged"
	expect_json "$(status_of "$pid")" '.protected and .heap == "mtectl"'
	mtectl disable --pid "$pid"
	expect_equal "$(ask free free) $(ask free free)" "freed freed"
	finish 0
}

test_loaded_while_disabled() {
	local how usual
	search_unprotected
	for how in run enable; do
		start_loader $how
		mtectl disable --pid "$pid"
		expect_equal "$(ask load "$RUNTIMES/regex.so")" loaded
		mtectl enable --pid "$pid"
		expect_equal "$(ask call search_all)" "$usual"
		expect_malloc_is_checked
	done
}

test_longjmp_from_a_callout() {
	local how
	for how in run enable; do
		start_loader $how
		expect_equal "$(ask load "$RUNTIMES/regex.so") $(ask call jump_from_callout)" "loaded jumped"
		expect_malloc_is_checked
	done
}

# Such a process can open neither /proc/self/mem nor, here, make its own code writable.
test_loaded_without_privileges() {
	local how command
	for how in run enable; do
		command=("$RUNTIMES/loader")
		[[ $how == enable ]] || command=(mtectl run -- "${command[@]}")
		start systemd-run --quiet --pipe --collect --unit="loader-$how" -p MemoryDenyWriteExecute=yes "${command[@]}"
		pid=$(systemctl show -P MainPID "loader-$how")
		[[ $how == run ]] || mtectl enable --pid "$pid"
		expect_equal "$(ask setuid 65534) $(ask load "$RUNTIMES/regex.so")" "changed loaded"
		expect_equal "$(ask namespace libc.so.6) $(ask allocate malloc)" "loaded tagged"
		expect_json "$(status_of "$pid")" .protected
		exec 7>&-
	done
}

# The library is not examined, so it must not run under checks until the daemon is back.
test_loaded_while_the_daemon_is_down() {
	local usual
	search_unprotected
	start_loader enable
	pause_daemon
	expect_equal "$(ask load "$RUNTIMES/regex.so") $(ask call search_all) $(ask allocate malloc)" \
		"loaded $usual untagged"
	systemctl start mtectld
	wait_for is_protected "$pid"
	expect_equal "$(ask call search_all)" "$usual"
	expect_malloc_is_checked
}

is_protected() {
	[[ $(status_of "$1" | jq .protected) == true ]]
}

test_later_seccomp_filter() {
	local how action
	for how in run enable; do
		for action in errno kill; do
			start_loader $how
			expect_equal "$(ask filter $action) $(ask allocate malloc)" "filtered untagged"
			expect_json "$(status_of "$pid")" '(.protected | not) and (.reason | test("forbids madvise"))'
			expect_error 1 'forbids madvise' mtectl enable --pid "$pid"
			finish 0
		done
	done
}

test_filter_after_locking() {
	start_loader enable
	expect_equal "$(ask lock it)" filtered
	expect_json "$(status_of "$pid")" '(.protected | not) and (.reason | test("forbids munlock"))'
	finish 0
}

test_run_patches_without_daemon_or_module() {
	local usual
	search_unprotected
	unload_module
	start as_user 1000 mtectl run -- "$RUNTIMES/loader"
	expect_equal "$(ask load "$RUNTIMES/regex.so") $(ask call search_all)" "loaded $usual"
	expect_equal "$(ask allocate malloc) $(ask deep libc.so.6) $(ask free free)" "tagged loaded freed"
	proceed touch it
	finish "$KILLED_BY_SIGSEGV"
}

# This is the attached heap with another version and another layout behind its header.
test_heap_of_another_version() {
	local image=/usr/lib/aarch64-linux-gnu/mtectl/libmtectl-heap-attached.so usual
	search_unprotected
	mv $image $image.new
	defer mv --update=none $image.new $image
	cp "$RUNTIMES/libmtectl-heap-earlier.so" $image
	start_loader enable
	mv $image.new $image
	systemctl restart mtectld

	expect_json "$(status_of "$pid")" '.protected and .stacks and .heap == "mtectl"'
	mtectl disable --pid "$pid"
	expect_equal "$(ask allocate malloc)" untagged
	mtectl enable --audit --no-stacks --pid "$pid"
	expect_equal "$(ask allocate malloc) $(ask free free) $(ask touch it)" "tagged freed touched"
	expect_json "$(faults_of "$pid")" '.audit and .cause == "unknown"'
	mtectl enable --pid "$pid"
	expect_equal "$(ask load "$RUNTIMES/regex.so") $(ask call search_all)" "loaded $usual"
	expect_equal "$(ask allocate malloc) $(ask free free)" "tagged freed"
	proceed touch it
	finish "$KILLED_BY_SIGSEGV"
}

# The pool is made before the attach, or after the heap has started.
test_heap_and_pools() {
	local how
	start "$RUNTIMES/loader"
	expect_equal "$(ask load "$RUNTIMES/pooled.so") $(ask call make_pool)" "loaded made"
	expect_json "$(status_of "$pid")" '(.protected | not) and .mode == "sync" and (.reason | test("not its heap"))'
	mtectl enable --pid "$pid"
	expect_malloc_is_checked

	for how in run enable; do
		start_loader $how --audit
		expect_equal "$(ask load "$RUNTIMES/pooled.so") $(ask call make_pool)" "loaded made"
		expect_json "$(status_of "$pid")" '.protected and .audit'
		expect_equal "$(ask call use_stale_frame)" survived
		expect_json "$(faults_of "$pid")" '.cause == "stale-frame"'
		expect_equal "$(ask allocate malloc) $(ask free free) $(ask touch it)" "tagged freed touched"
		expect_equal "$(faults_of "$pid" | jq -r .cause | xargs)" "stale-frame use-after-free"
		finish 0
	done
}
