# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Checks of the adapters for pool allocators, by probe.c inside a server's own program.

PROBE=$PROGRAMS/pools/probe.so

# expect_bug BUG SIZE HEADLINE [JQ-CONDITION]: in the started probe. HEADLINE is a regular expression.
expect_bug() {
	local child signal fault
	read -r child signal < <(ask "$1" "$2")
	expect_equal "$1 $2: signal $signal" "$1 $2: signal 11"
	fault=$(faults_of "$child")
	expect_json "$fault" ".allocator == \"$adapter\" and ${4:-true}"
	expect_match "$(mtectl show "$(jq .id <<<"$fault")" | sed -n 1p)" "^$3"
}

# expect_bugs SIZE: those that every pool can have. SIZE is a multiple of 16.
expect_bugs() {
	local made='.alloc_stack[0].function == "make_object"' object="a $1-byte $noun"
	expect_bug past_end "$1" "buffer-overflow: read just past the end of $object" "$made"
	expect_bug before_start "$1" "buffer-underflow: read 1 byte before $object" "$made"
	expect_bug off_by_one $(($1 - 8)) "buffer-overflow: write just past the end of a $(($1 - 8))-byte $noun"
	expect_bug after_reset "$1" "use-after-free: read 8 bytes into $object.* reset at (reset_pool|mariadb_reset)" "$made"
	expect_bug after_destroy "$1" "use-after-free: read 8 bytes into $object.* reset at .*destroy" "$made"
}

# attach_probe COMMAND...: leaves it protected, after a pool has lived through enable and disable.
attach_probe() {
	start env LD_PRELOAD="$PROBE" "$@"
	expect_equal "$(ask correct 1) $(ask keep 24)" "correct carved"
	mtectl enable --pid "$pid"
	expect_json "$(status_of "$pid")" ".adapters | index(\"$adapter\")"
	# MySQL's inline code first uses up the block that the root has.
	[[ $adapter != MySQL ]] || expect_equal "$(ask keep 24) $(ask reset 24)" "carved intact"
	expect_equal "$(ask keep 24) $(ask correct 10)" "tagged correct"
	mtectl disable --pid "$pid"
	expect_equal "$(ask keep 24) $(ask correct 1)" "carved correct"
	mtectl enable --pid "$pid"
	expect_equal "$(ask reset 24) $(ask keep 24)" "intact tagged"
	mtectl disable --pid "$pid"
	expect_equal "$(ask destroy 24)" intact
	mtectl enable --pid "$pid"
	expect_equal "$(faults_of "$pid")" ""
}

# run_probe COMMAND...: leaves it protected from its start.
run_probe() {
	local with_probe=(sh -c "LD_PRELOAD=\"\$LD_PRELOAD $PROBE\" exec \"\$@\"" sh "$@")
	start mtectl run --heap-only -- "${with_probe[@]}"
	expect_equal "$(ask keep 24)" carved
	finish 0
	start mtectl run -- "${with_probe[@]}"
	expect_equal "$(ask keep 24) $(ask correct 10) $(ask destroy 24)" "tagged correct intact"
}

use_nginx() {
	adapter=nginx noun='pool object'
}

use_apr() {
	adapter=APR noun="pool object in pool 'probe'"
}

use_mariadb() {
	adapter=MariaDB noun='MEM_ROOT object'
}

use_mysql() {
	adapter=MySQL noun='MEM_ROOT object'
}

# use_release NAME: sets $release, and puts the programs and libraries that ./fetch got first.
use_release() {
	release=/mnt/share/$1
	[[ -d $release ]] || fail "run this by selftests/pools/long"
	export PATH=$release/usr/sbin:$PATH LD_LIBRARY_PATH=$release/usr/lib/aarch64-linux-gnu:$release/lib/aarch64-linux-gnu
}

# check_build COMMAND...: all of the above, for small objects and large ones.
check_build() {
	attach_probe "$@"
	expect_bugs 32
	finish 0
	run_probe "$@"
	expect_bugs 8000
	finish 0
}
