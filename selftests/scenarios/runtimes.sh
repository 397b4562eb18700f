# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Programs that are hard on tags either work or are refused. Needs --root servers.

# shellcheck source=selftests/runtimes/lib.sh
. "$PROGRAMS/runtimes/lib.sh"

# carry_on FILE: lets the started program do its work, and keeps what it prints.
carry_on() {
	proceed
	exec 7>&-
	cat <&8 >"$1"
	finish 0
	[[ -s $1 ]]
}

# works COMMAND...
works() {
	start "$@"
	carry_on usual
	start mtectl run -- "$@"
	expect_json "$(status_of "$pid")" '.protected and .tagged_bytes > 0'
	carry_on run
	diff usual run
	start "$@"
	mtectl enable --pid "$pid"
	carry_on enable
	diff usual enable
}

# is_refused COMPONENT COMMAND...
is_refused() {
	local message="it contains $1, which .*; --force overrides this$"
	expect_error 1 "$message" mtectl run -- "${@:2}"
	start "${@:2}"
	expect_error 1 "$message" mtectl enable --pid "$pid"
	expect_json "$(status_of "$pid")" '.mode == "off" and .heap == "none"'
	carry_on usual
}

# breaks CAUSE COMMAND...: the reason for refusing it still holds.
breaks() {
	mtectl run --force -- "${@:2}" <<<"" >/dev/null 2>&1 &
	pid=$!
	if wait "$pid"; then
		fail "it works, so it need not be refused"
	fi
	expect_match "$(faults_of "$pid" | jq -r .cause)" "$1"
}

# strips COMMAND...: the reason for refusing it still holds, though it lives on, unchecked.
strips() {
	mtectl run --force -- "$@" <<<"" >/dev/null &
	pid=$!
	wait "$pid"
	expect_equal "$(faults_of "$pid" | jq -r .cause)" stripped-tag
}

test_pcre2_jit() {
	works "$RUNTIMES/regex"
	run_program "$KILLED_BY_SIGSEGV" -- "$RUNTIMES/regex" freed </dev/null
	expect_json "$(faults_of "$pid")" '.cause == "use-after-free"'
}

test_python() {
	works python3 -S "$RUNTIMES/script.py"
}

test_node() {
	works node "$RUNTIMES/script.js"
}

test_boost_lockfree() {
	is_refused Boost.Lockfree "$RUNTIMES/lockfree"
	strips "$RUNTIMES/lockfree"
	expect_error 1 Boost.Lockfree mtectl run -- "$RUNTIMES/lockfree-unoptimised"
}

test_go() {
	is_refused Go /opt/cgo
	breaks buffer-overflow /opt/cgo
}

test_luajit() {
	is_refused LuaJIT luajit "$RUNTIMES/script.lua"
	breaks 'buffer-(over|under)flow' luajit "$RUNTIMES/script.lua"
}

test_spidermonkey() {
	local shell=/usr/lib/aarch64-linux-gnu/mozjs-128/js128
	is_refused SpiderMonkey $shell "$RUNTIMES/script.js"
	strips $shell "$RUNTIMES/script.js"
	expect_error 1 SpiderMonkey env LD_PRELOAD=libmozjs-128.so.0 mtectl run -- true
}

test_jvm() {
	expect_error 1 'it contains a JVM' mtectl run -- /usr/lib/jvm/default-java/bin/java -version
}

test_old_python() {
	local python=(env LD_LIBRARY_PATH=/opt/bullseye/usr/lib/aarch64-linux-gnu /opt/bullseye/usr/bin/python3.9)
	is_refused 'Python 3.9 or older' "${python[@]}" -S "$RUNTIMES/script.py"
	breaks '.' "${python[@]}" -S "$RUNTIMES/script.py"
}

test_old_glibc() {
	start chroot /opt/bullseye /usr/bin/python3.9 -S -c 'print("ready", flush=True); input()'
	expect_error 1 'its glibc is older than 2.34' mtectl enable --force --pid "$pid"
}

# A child inherits LD_PRELOAD whatever it is built with, and must run as it would have.
test_musl_and_asan() {
	expect_error 1 'it does not use glibc' mtectl run -- /opt/plain-musl
	start /opt/plain-musl
	expect_error 1 'it does not use glibc' mtectl enable --pid "$pid"
	finish 0

	expect_error 1 'it contains a sanitizer' mtectl run -- /opt/plain-asan
	export ASAN_OPTIONS=detect_leaks=0
	expect_equal "$(mtectl run -- sh -c 'echo musl | /opt/plain-musl; echo asan | /opt/plain-asan' | xargs)" \
		"ready musl ready asan"
}

test_force_when_attaching() {
	start luajit "$RUNTIMES/script.lua"
	mtectl enable --force --pid "$pid"
	expect_json "$(status_of "$pid")" .protected
	mtectl disable --pid "$pid"
	expect_error 1 'it contains LuaJIT' mtectl enable --pid "$pid"
	carry_on answers
}

# Nobody is there to be refused, so it runs as it would have.
test_child_runs_untagged() {
	start mtectl run -- bash -c "/opt/cgo 2>errors; true"
	expect_json "$(status_of "$(pgrep -P "$pid")")" '(.protected | not) and (.reason | test("contains Go"))'
	expect_error 1 'restart it with --force' mtectl enable --pid "$(pgrep -P "$pid")"
	carry_on answers
	expect_equal "$(<answers)" 1990000
	expect_match "$(<errors)" '^mtectl: running untagged: it contains Go'
}

test_loaded_later() {
	local how
	for how in run enable; do
		start_loader $how
		expect_equal "$(ask load libstdc++.so.6)" loaded
		expect_json "$(status_of "$pid")" '.protected and .threads == 2'
		expect_equal "$(ask load libluajit-5.1.so.2)" loaded
		expect_json "$(status_of "$pid")" '.mode == "off" and (.reason | test("contains LuaJIT"))'
		expect_equal "$(ask allocate malloc)" untagged
		expect_match "$(<errors)" '^mtectl: running untagged: it contains LuaJIT'
		finish 0

		start_loader $how --force
		expect_equal "$(ask load libluajit-5.1.so.2) $(ask allocate malloc)" "loaded tagged"
		finish 0
	done
}

test_loaded_while_disabled() {
	start_loader enable
	mtectl disable --pid "$pid"
	expect_equal "$(ask load libluajit-5.1.so.2) $(<errors)" "loaded "
	expect_error 1 'it contains LuaJIT' mtectl enable --pid "$pid"
	finish 0
}

# Each copy gets back the blocks that it handed out before the attach.
test_two_bundled_allocators() {
	export GLIBC_TUNABLES=glibc.rtld.optional_static_tls=16384
	cp /opt/bundled.so second.so
	start "$RUNTIMES/loader"
	expect_equal "$(ask load /opt/bundled.so) $(ask deep ./second.so) $(ask allocate duckdb_je_malloc)" \
		"loaded loaded untagged"
	mtectl enable --pid "$pid"
	expect_equal "$(ask grow duckdb_je_realloc) $(ask free duckdb_je_free)" "tagged freed"
	expect_use_after_free
}

test_bundled_allocator() {
	local how
	export GLIBC_TUNABLES=glibc.rtld.optional_static_tls=16384
	for how in run enable; do
		start_loader $how
		expect_equal "$(ask load /opt/bundled.so) $(ask allocate duckdb_je_malloc)" "loaded tagged"
		expect_equal "$(ask free duckdb_je_free)" freed
		expect_use_after_free
	done

	# Each block goes back to the allocator that it came from.
	start "$RUNTIMES/loader"
	expect_equal "$(ask load /opt/bundled.so) $(ask allocate duckdb_je_malloc)" "loaded untagged"
	mtectl enable --pid "$pid"
	expect_equal "$(ask grow duckdb_je_realloc)" tagged
	mtectl disable --pid "$pid"
	expect_equal "$(ask grow duckdb_je_realloc) $(ask free duckdb_je_free)" "untagged freed"
	finish 0
}
