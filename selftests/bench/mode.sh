# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Setting and reading the mode, and what a process without MTE pays for mtectl.
#
# Lockdep makes the "patched" kernel ten times as slow, so the series is measured
# on the two small kernels, which differ in nothing else. The first of them
# leaves its figures in the shared directory for the second.
# guest: --icount
# guest: --icount --kernel 64k --share ../../build
# guest: --icount --kernel 64k-patched --share ../../build
# shellcheck source=selftests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

declare -A cost
counts=(1 16 256 4096)
operations=(system-call page-fault context-switch fork exec)
unpatched=/mnt/share/bench-mode-unpatched

# record PREFIX: keeps the least figure for each name in the input.
record() {
	local name figure
	while read -r name figure; do
		((${cost[$1$name]:-$figure} < figure)) || cost[$1$name]=$figure
	done
}

# measure PREFIX ARGUMENT...: address space randomisation would move fork and exec by 2%.
measure() {
	setarch -R bench-mode "${@:2}" >figures
	record "$1" <figures
}

percent_more() {
	awk "BEGIN { printf \"%.2f\", 100 * (${cost[$1]} / ${cost[$2]} - 1) }"
}

threads() {
	local count method cells
	for count in "${counts[@]}"; do
		measure "$count " threads "$count"
	done
	row "set the mode; threads:" "${counts[@]}"
	for method in library signal ptrace; do
		cells=()
		for count in "${counts[@]}"; do cells+=("${cost[$count $method]}"); done
		row "  $method" "${cells[@]}"
	done
}

calls() {
	local name
	measure "" calls
	for name in prctl-{changed,unchanged,get} library-{unchanged,get}; do
		row "$name" "${cost[$name]}"
	done
}

idle() {
	local name limit
	defer "modprobe mtectl; systemctl start mtectld"
	for _ in 1 2 3; do
		systemctl stop mtectld.service mtectld.socket
		rmmod mtectl
		measure "bare " idle
		systemctl start mtectld
		mtectl doctor >/dev/null
		measure "loaded " idle
	done
	row "a process without MTE" bare loaded "% more"
	for name in "${operations[@]}"; do
		row "  $name" "${cost[bare $name]}" "${cost[loaded $name]}" "$(percent_more {loaded,bare}" $name")"
	done
	for name in "${operations[@]}"; do
		limit=0.5
		[[ $name != fork && $name != exec ]] || limit=2
		target "module and probes, % on $name" "$(percent_more {loaded,bare}" $name")" '<' $limit
	done
}

series() {
	local name
	record "before " <"$unpatched"
	rm "$unpatched"
	measure "" idle
	row "a process without MTE" unpatched patched "% more"
	for name in "${operations[@]}"; do
		row "  $name" "${cost[before $name]}" "${cost[$name]}" "$(percent_more {,"before "}"$name")"
	done
	target "an unchanged set, against the unpatched kernel" "${cost[prctl-unchanged]}" '<' \
		"${cost[before prctl-unchanged]}"
	target "a read with the series" "${cost[library-get]}" '<=' 30
}

modprobe mtectl
echo "Linux $(uname -r), in $UNIT"
threads
calls
case ${EMULATED:+$(uname -r)} in
*-64k) { bench-mode calls && setarch -R bench-mode idle; } >"$unpatched" ;;
*-64k-patched) series ;;
*) idle ;;
esac
[[ -z ${EMULATED:-} ]] || target "256 threads on $(uname -r)" "${cost[256 library]}" '<=' 50000
echo
