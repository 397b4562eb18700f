# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For the benchmarks. Under --icount a nanosecond is an instruction.
set -euo pipefail
# shellcheck source=selftests/scenarios/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../scenarios/lib.sh"
PATH=$PROGRAMS:$PATH
cd "$(mktemp -d)"
trap clean_up EXIT

UNIT=nanoseconds
[[ -z ${EMULATED:-} ]] || UNIT="guest instructions"
export UNIT

# row LABEL CELL...
row() {
	printf '%-30s' "$1"
	printf ' %9s' "${@:2}"
	echo
}

# target TEXT VALUE OPERATOR LIMIT: prints the line that "make bench" counts.
target() {
	local verdict=missed
	[[ $2 =~ ^-?[0-9.]+$ ]] && awk "BEGIN { exit !($2 $3 $4) }" && verdict=met
	echo "$verdict: $1: $2 $3 $4"
}

# with_peer NAME COMMAND...: runs COMMAND on that allocator.
with_peer() {
	case $1 in
	glibc) "${@:2}" ;;
	jemalloc) LD_PRELOAD=$JEMALLOC "${@:2}" ;;
	glibc-tagged) GLIBC_TUNABLES=glibc.mem.tagging=3 "${@:2}" ;;
	scudo-tagged)
		LD_PRELOAD="/usr/lib/llvm-19/lib/clang/19/lib/linux/libclang_rt.scudo_standalone-aarch64.so $PROGRAMS/sync-mode.so" "${@:2}"
		;;
	mtectl-no-stacks) mtectl run --no-stacks -- "${@:2}" ;;
	mtectl) mtectl run -- "${@:2}" ;;
	*) fail "there is no peer '$1'" ;;
	esac
}
