# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Real servers give the same answers when they are protected. Needs --root servers.

# shellcheck source=selftests/servers/compare.sh
. "$PROGRAMS/servers/compare.sh"

test_redis() {
	same_answers redis 30 '.tagged_bytes > 400000'
}

test_redis_upstream() {
	same_answers redis-upstream 30 '.tagged_bytes > 400000'
}

has_defragmented() {
	(($(redis-cli -p 6400 info stats | awk -F: '/^active_defrag_key_(hits|misses)/ { n += $2 } END { print n }') >= $1))
}

# Its defragmenter asks jemalloc about every block, ours too.
test_bug_in_upstream_redis() {
	/opt/redis/redis-server --port 6400 --save '' --enable-debug-command local --crash-log-enabled no \
		--loadmodule /usr/lib/aarch64-linux-gnu/mtectl/planted.so --active-defrag-ignore-bytes 1 \
		--active-defrag-threshold-lower 0 --active-defrag-cycle-min 25 >log &
	pid=$!
	wait_for redis-cli -p 6400 debug populate 500 old
	mtectl enable --pid "$pid"
	redis-cli -p 6400 debug populate 500 new
	redis-cli -p 6400 config set activedefrag yes
	wait_for has_defragmented 1000
	redis-cli -p 6400 planted.greet world || true
	expect_status "$KILLED_BY_SIGSEGV" wait "$pid"
	expect_json "$(faults_of "$pid")" '.cause == "use-after-free" and .free_stack[0].function == "session_close"'
}

test_leveldb() {
	same_answers leveldb 12
}

test_rocksdb() {
	same_answers rocksdb 12
}

test_sqlite() {
	same_answers sqlite 25
}

test_mariadb() {
	same_answers mariadb 7 '(.adapters | index("MariaDB")) and (.carves | test("InnoDB")) and .uncovered_bytes > 5 * .tagged_bytes'
}

test_postgresql() {
	same_answers postgresql 12 '.carves == "shared buffers" and .shared_bytes > 5000000'
}

test_memcached() {
	same_answers memcached 18 '.carves == "slabs" and .uncovered_bytes > 1000000 + .tagged_bytes'
}

test_nginx() {
	same_answers nginx 4 '.adapters == ["nginx"] and .carves == "shared zones"'
}

test_apache() {
	same_answers apache 7 '.adapters == ["APR"] and (.carves | test("buckets"))'
}
