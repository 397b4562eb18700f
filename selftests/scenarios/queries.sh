# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Allocators' own interfaces know the heap's blocks; see programs/queries.c. Needs --root servers.

LIBRARIES=/usr/lib/aarch64-linux-gnu

# both_ways PRELOAD ARGUMENT...
both_ways() {
	LD_PRELOAD=$1 mtectl run -- queries "${@:2}" </dev/null
	start env LD_PRELOAD="$1" queries "${@:2}"
	mtectl enable --pid "$pid"
	finish 0
}

test_glibc() {
	both_ways "" glibc
}

test_jemalloc() {
	both_ways "$JEMALLOC" jemalloc
}

test_bundled_jemalloc() {
	export GLIBC_TUNABLES=glibc.rtld.optional_static_tls=8192
	both_ways "" jemalloc /opt/bundled.so duckdb_je_
}

test_tcmalloc() {
	both_ways $LIBRARIES/libtcmalloc_minimal.so.4 tcmalloc
	both_ways $LIBRARIES/libtcmalloc.so.4 tcmalloc
}

test_debugging_tcmalloc_is_refused() {
	start env LD_PRELOAD=$LIBRARIES/libtcmalloc_minimal_debug.so.4 queries tcmalloc
	expect_error 1 "tcmalloc is a debugging build" mtectl enable --pid "$pid"
}

redis() {
	redis-cli -p 6401 "$@"
}

redis_figure() {
	redis info everything | tr -d '\r' | sed -n "s/^$1://p"
}

is_fragmented() {
	(($(redis_figure allocator_frag_bytes) > 15 << 20))
}

# Partly used size classes waste up to 3.5 MiB, whatever the amount of data.
is_defragmented() {
	(($(redis_figure allocator_frag_bytes) < 4 << 20 && $(redis_figure active_defrag_running) == 0))
}

# defragment PEER [COMMAND]: runs COMMAND half way through the filling. Sets $resident, in KiB.
defragment() {
	local keys=32000 half
	with_peer "$1" /opt/redis/redis-server --port 6401 --save '' --enable-debug-command local --hz 50 \
		--active-defrag-ignore-bytes 4mb --active-defrag-threshold-lower 10 \
		--active-defrag-cycle-min 75 --active-defrag-cycle-max 75 >log &
	wait_for redis ping
	pid=$(redis_figure process_id)
	for half in old new; do
		redis debug populate "$keys" $half 600
		[[ $half == new ]] || ${2:-}
	done
	redis eval "for i = 0, $keys - 1 do if i % 8 > 0 then redis.call('del', 'old:' .. i, 'new:' .. i) end end" 0
	wait_for is_fragmented
	redis config set activedefrag yes
	wait_for is_defragmented
	expect_equal "$(redis dbsize) $(redis getrange new:8 0 6)" "$((keys / 4)) value:8"
	# jemalloc would take 10 s to give its pages back.
	[[ $1 == mtectl ]] || redis memory purge
	resident=$(awk '/^VmRSS/ { print $2 }' "/proc/$pid/status")
	echo "$*: $resident KiB, $(redis_figure allocator_frag_bytes) bytes wasted"
	redis shutdown nosave
	wait
}

attach_to_redis() {
	mtectl enable --pid "$pid"
}

test_redis_defragments() {
	local limit
	defragment usual
	limit=$((resident * 13 / 10))
	defragment mtectl
	((resident <= limit))
	defragment usual attach_to_redis
	((resident <= limit))
}
