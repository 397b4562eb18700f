# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For the pool scenarios. They work on ext4, because /tmp has no disk under it.
cd "$(mktemp -d -p /var/tmp)" || exit
defer rm -r "$PWD"

# The feature to add for pool-tests if the kernel has the patch series.
lazy_views() {
	[[ $(uname -r) != *patched* ]] || echo ,lazy
}

# expect_same_orders FILE PRAGMA: both caches pass the integrity check, with the same results.
expect_same_orders() {
	local cache misses
	for cache in default pool; do
		rm -f "$1"
		pool-orders $cache "$1" 100 "PRAGMA synchronous=off; PRAGMA $2" >output
		mv output $cache
	done
	expect_equal "$(sed 1q pool)" "$(sed 1q default)"
	read -r _ _ misses < <(sed 1d pool)
	[[ $1 == :memory: ]] || ((misses > 500)) || fail "$misses misses are no eviction pressure"
}
