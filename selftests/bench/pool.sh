# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# guest: --icount
# Loading pages into tagged frames, and SQLite on the pool.
# shellcheck source=selftests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

directory=$(mktemp -d -p /var/tmp)
defer rm -r "$directory"
cd "$directory" || exit
head -c 64M /dev/zero >pages
sync pages
declare -A cost

# measure LABEL METHOD BATCH
measure() {
	local frames size result cells=() faults=()
	for frames in resident cold; do
		for size in 4096 16384; do
			result=$(bench-pool "$2" "$size" "$3" "$frames" pages)
			cost[$2,$3,$frames,$size]=${result% *}
			cells+=("${result% *}")
			[[ $frames == resident ]] || faults+=("${result#* }")
		done
	done
	row "$1" "${cells[@]}" "${faults[@]}"
}

echo "To bring one random cached page into a frame, in $UNIT"
row "" resident resident cold cold faults faults
row "" "4 KiB" "16 KiB" "4 KiB" "16 KiB" "4 KiB" "16 KiB"
measure "pread, untagged" pread 1
measure "STG loop + pread" stg 1
measure "DC GVA + pread" gva 1
measure "DC GVA + io_uring, 32" io_uring 32
measure "pool without the module, 32" pool-no-module 32
measure "pool, 1" pool 1
measure "pool, 32" pool 32

for frames in resident cold; do
	for size in 4096 16384; do
		best=$(printf '%s\n' "${cost[stg,1,$frames,$size]}" "${cost[gva,1,$frames,$size]}" \
			"${cost[io_uring,32,$frames,$size]}" | sort -n | sed -n 1p)
		target "batches of 32, $size B, $frames, against half the best tagged peer" \
			"${cost[pool,32,$frames,$size]}" "<=" $((best / 2))
		target "one page, $size B, $frames, against untagged pread" \
			"${cost[pool,1,$frames,$size]}" "<=" "${cost[pread,1,$frames,$size]}"
	done
done

TRANSACTIONS=1000
echo
echo "SQLite, for each TPC-C-like transaction with a 100-page cache, in $UNIT"
row "" cost hits misses
for journal in wal delete; do
	for cache in default pool; do
		rm -f db*
		pool-orders $cache db $TRANSACTIONS \
			"PRAGMA journal_mode=$journal; PRAGMA synchronous=off; PRAGMA cache_size=100" >"$cache"
		read -r time hits misses < <(sed 1d "$cache")
		cost[$cache]=$((time / TRANSACTIONS))
		row "$journal, $cache cache" "${cost[$cache]}" $((hits / TRANSACTIONS)) $((misses / TRANSACTIONS))
	done
	expect_equal "$(sed 1q pool)" "$(sed 1q default)"
	target "SQLite in $journal mode, percent over the default cache" \
		"$(awk "BEGIN { printf \"%.2f\", 100 * ${cost[pool]} / ${cost[default]} - 100 }")" "<=" 2
done
