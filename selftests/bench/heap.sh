# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2119,SC2154
# guest: --icount
# shellcheck source=selftests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

HEADLINE=(32 256 4096 65536 1048576)
BETWEEN=(24 100 700 1040 2500 20000 100000 150000 262144 524288)
TAGGED_PEERS=(glibc-tagged scudo-tagged)
declare -A limit=([32]=100 [256]=120 [4096]=470 [65536]=2400 [1048576]=18000) cost faults

# measure ALLOCATOR WORKLOAD SIZE. ALLOCATOR is a peer, or BASE+attached, or BASE+disabled.
measure() {
	local preload=
	if [[ $1 != *+* ]]; then
		with_peer "$1" workload "$2" "$3"
		return
	fi
	[[ $1 != jemalloc+* ]] || preload=$JEMALLOC
	start env LD_PRELOAD="$preload" workload --wait "$2" "$3"
	mtectl enable --no-stacks --pid "$pid" >/dev/null
	[[ $1 != *+disabled ]] || mtectl disable --pid "$pid" >/dev/null
	ask
	finish 0
}

# table TITLE WORKLOAD "SIZE..." ALLOCATOR...
table() {
	local sizes allocator size cells
	read -ra sizes <<<"$3"
	echo
	row "$1" "${sizes[@]}"
	for allocator in "${@:4}"; do
		cells=()
		for size in "${sizes[@]}"; do
			read -r "cost[$allocator,$2,$size]" "faults[$allocator,$2,$size]" < <(measure "$allocator" "$2" "$size")
			cells+=("${cost[$allocator,$2,$size]}")
		done
		row "  $allocator" "${cells[@]}"
	done
}

best_peer() {
	local peer
	for peer in "${TAGGED_PEERS[@]}"; do
		echo "${cost[$peer,replace,$1]}"
	done | sort -n | sed -n 1p
}

echo "Sizes are in bytes, and costs in $UNIT."
all=(glibc jemalloc "${TAGGED_PEERS[@]}" mtectl-no-stacks mtectl)
table "malloc and free" replace "${HEADLINE[*]}" "${all[@]}" {glibc,jemalloc}+{attached,disabled}
table "malloc and free" replace "${BETWEEN[*]}" "${TAGGED_PEERS[@]}" mtectl-no-stacks mtectl

echo
row "page faults for each pair" "${HEADLINE[@]}"
for allocator in "${all[@]}"; do
	cells=()
	for size in "${HEADLINE[@]}"; do
		cells+=("${faults[$allocator,replace,$size]}")
	done
	row "  $allocator" "${cells[@]}"
done
table "granules tagged for each pair" granules "${HEADLINE[*]}" "${TAGGED_PEERS[@]}" mtectl

ours=(glibc-tagged mtectl-no-stacks mtectl)
table "written in full" written "${HEADLINE[*]}" "${ours[@]}"
table "calloc and free" calloc "${HEADLINE[*]}" "${ours[@]}"
table "realloc, in 64 steps" realloc "${HEADLINE[*]}" "${ours[@]}"
table "producer and consumer" threads "${HEADLINE[*]}" "${ours[@]}"
PEAKS=(48 400 6000 80000 1000000)
table "peak MiB with 128 MiB live" peak "${PEAKS[*]}" glibc jemalloc mtectl-no-stacks mtectl

echo
for size in "${HEADLINE[@]}"; do
	[[ -z ${EMULATED:-} ]] || target "$size bytes" "${cost[mtectl-no-stacks,replace,$size]}" '<=' "${limit[$size]}"
done
for size in "${HEADLINE[@]}" "${BETWEEN[@]}"; do
	target "$size bytes, half the best peer" "${cost[mtectl-no-stacks,replace,$size]}" '<=' $(($(best_peer "$size") / 2))
done
for size in "${HEADLINE[@]}"; do
	target "$size bytes, what stacks add" $((${cost[mtectl,replace,$size]} - ${cost[mtectl-no-stacks,replace,$size]})) '<=' 200
	target "$size bytes attached, glibc's tagging" "${cost[glibc+attached,replace,$size]}" '<=' "${cost[glibc-tagged,replace,$size]}"
	for name in written calloc realloc threads; do
		target "$size bytes $name, glibc's tagging" "${cost[mtectl-no-stacks,$name,$size]}" '<=' "${cost[glibc-tagged,$name,$size]}"
	done
done
for base in glibc jemalloc; do
	target "what stays of each call to $base after disable" \
		$(((${cost[$base+disabled,replace,32]} - ${cost[$base,replace,32]} + 1) / 2)) '<=' 15
	for size in "${PEAKS[@]}"; do
		target "$size bytes, peak MiB without stacks, $base + 10%" "${cost[mtectl-no-stacks,peak,$size]}" '<=' $((${cost[$base,peak,$size]} * 110 / 100))
		target "$size bytes, peak MiB, $base + 20%" "${cost[mtectl,peak,$size]}" '<=' $((${cost[$base,peak,$size]} * 120 / 100))
	done
done
