# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Debian's Redis, under its own hardened unit.

has_keys() {
	(($(redis-cli dbsize) >= $1))
}

# Every reply is known in advance: the counter counts, and a value reads back as written.
checked_load() {
	local round=0
	while [[ ! -e stop ]]; do
		awk -v round=$round 'BEGIN {
			for (i = 0; i < 100; i++) {
				value = sprintf("%0" (1 + (round * 31 + i * 97) % 3000) "d", round)
				print "INCR counter\nSET key" i " " value "\nGET key" i >"requests"
				print round * 100 + i + 1 "\nOK\n" value >"expected"
			}
		}'
		redis-cli <requests >replies
		cmp expected replies
		round=$((round + 1))
	done
	echo $round >rounds
}

test_use_after_free_under_load() {
	local fault
	start_redis
	redis-benchmark -l -q -c 4 -P 16 -r 1000000 -d 200 -t set >/dev/null 2>&1 &
	wait_for has_keys 1000
	expect_json "$(status_of "$pid")" '(.protected | not) and .tagged_bytes == 0'

	mtectl enable --pid "$pid"
	wait_for has_keys $(($(redis-cli dbsize) + 8000))
	expect_json "$(status_of "$pid")" '.protected and .mode == "sync" and .tagged_bytes > 1500000 and
		.unit == "redis-server.service"'
	expect_equal "$(faults_of "$pid")" ""

	redis-cli planted.greet world || true
	wait_for test ! -e "/proc/$pid"
	fault=$(faults_of "$pid" | sed -n 1p)
	expect_json "$fault" '.cause == "use-after-free" and .block_size == 96 and .block_offset == 24 and
		.unit == "redis-server.service" and .name == "redis-server" and
		.stack[0].function == "greet_command" and .stack[0].line > 0 and
		.free_stack[0].function == "session_close" and any(.alloc_stack[]; .function == "session_open")'
	expect_match "$(mtectl show "$(jq .id <<<"$fault")")" '^use-after-free: read 24 bytes into a 96-byte block'
}

test_200_cycles_under_load() {
	local digest checker benchmark
	start_redis
	redis-cli -n 1 debug populate 5000 key 100
	digest=$(redis-cli debug digest)
	checked_load &
	checker=$!
	# There is one CPU, and this would take most of it from the cycles.
	nice -n 5 redis-benchmark -l -q -c 2 -r 1000 -d 50 --dbnum 2 -n 500 -t set,get,lpush,lpop,sadd,hset,zadd >benchmark.log 2>&1 &
	benchmark=$!

	for _ in {1..200}; do
		expect_match "$(mtectl enable --json --pid "$pid")" '"protected":true'
		expect_match "$(mtectl disable --json --pid "$pid")" '"protected":false'
	done

	touch stop
	wait "$checker"
	kill "$benchmark"
	expect_status 143 wait "$benchmark"
	expect_equal "$(grep -ci error benchmark.log || true)" 0
	expect_equal "$(redis-cli get counter)" $(($(<rounds) * 100))
	(($(<rounds) > 1))
	expect_match "$(redis-cli info stats)" 'total_error_replies:0'
	expect_json "$(status_of "$pid")" '.tagged_bytes > 100000'

	redis-cli -n 0 flushdb
	redis-cli -n 2 flushdb
	expect_equal "$(redis-cli debug digest)" "$digest"
	expect_equal "$(systemctl show -P MainPID redis-server)" "$pid"
	expect_equal "$(faults_of "$pid")" ""
}

saved() {
	[[ $(redis-cli info persistence) == *rdb_bgsave_in_progress:0* ]]
}

# The child discards each value that it has written, which resets tags.
test_lua_and_snapshots() {
	local digest known
	known=$(last_fault)
	start_redis
	mtectl enable --pid "$pid"
	redis-cli config set rdbcompression no
	redis-cli debug populate 400 big 40000
	expect_equal "$(redis-cli eval 'local t = {} for i = 1, 20000 do t[i] = i .. "x" end return #table.concat(t)' 0)" 108894
	digest=$(redis-cli debug digest)

	redis-cli bgsave
	wait_for saved
	expect_match "$(redis-cli info persistence)" 'rdb_last_bgsave_status:ok'
	expect_json "$(status_of "$pid")" .protected
	redis-cli debug reload nosave
	expect_equal "$(redis-cli debug digest)" "$digest"
	expect_match "$(redis-cli info memory)" 'allocator_allocated:[1-9][0-9]{7}'
	expect_match "$(redis-cli memory malloc-stats)" jemalloc
	expect_equal "$(faults_after "$known")" ""
}

test_run_from_the_start() {
	mtectl run -- redis-server --port 6380 --save '' >log &
	pid=$!
	wait_for redis-cli -p 6380 ping
	redis-benchmark -p 6380 -q -n 500 -P 8 -r 1000 >benchmark.log
	expect_json "$(status_of "$pid")" '.protected and .tagged_bytes > 1000000'
	redis-cli -p 6380 shutdown nosave
	wait "$pid"
	expect_equal "$(faults_of "$pid")" ""
}
