# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For the benchmarks. Under --icount a nanosecond is an instruction.
set -u
# shellcheck source=selftests/scenarios/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../scenarios/lib.sh"
PATH=$PROGRAMS:$PATH
begin_test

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
