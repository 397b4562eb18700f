# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Debian's Redis, on the shared jemalloc.

redis() {
	redis-cli -p "$port" "$@"
}

serve() {
	launch "${redis_server:-redis-server}" --port "$port" --save '' --appendonly yes \
		--enable-debug-command local --logfile server.log
	await redis ping
}

is_saved() {
	[[ $(redis info persistence) == *rdb_bgsave_in_progress:0*aof_rewrite_in_progress:0*aof_rewrite_scheduled:0* ]]
}

work() {
	ycsb redis "$port" $((scale * 200)) $((effort * 120)) "$1"
	redis eval 'local bytes = 0
		for _, key in ipairs(redis.call("zrange", "index", 0, ARGV[1])) do
			local fields = redis.call("hmget", key, "field0", "field1")
			bytes = bytes + #cjson.encode({ key, fields[1]:upper(), fields[2] })
		end
		return redis.call("incrby", "bytes", bytes)' 0 $((effort * 50))
	case $1 in
	2) redis bgsave ;;
	3) redis bgrewriteaof ;;
	esac
	await is_saved
}

verify() {
	redis info persistence | grep -E '^(rdb_last_bgsave|aof_last_bgrewrite)_status'
	redis debug digest
	redis debug loadaof
	redis debug digest
	redis debug reload nosave
	redis dbsize
	redis debug digest
}
