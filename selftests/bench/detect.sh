# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# guest:
# shellcheck source=selftests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

PROCESSES=200
BUGS=(past_end before_start in_last_granule after_shrink after_free after_reuse double_free
	stale_free inner_free wild old_contents)
declare -A caught

# Thousands of reports would only take time.
stop_daemon
echo "Percent caught, in $PROCESSES fresh processes for each cell; 25 tries in each for 'wild'."
row "" glibc scudo mtectl
for bug in "${BUGS[@]}"; do
	caught[$bug]=$(with_peer mtectl detect "$bug" $PROCESSES 2>/dev/null)
	row "$bug" "$(with_peer glibc-tagged detect "$bug" $PROCESSES)" \
		"$(with_peer scudo-tagged detect "$bug" $PROCESSES)" "${caught[$bug]}"
done

echo
for bug in "${BUGS[@]}"; do
	target "$bug" "${caught[$bug]}" '>=' "$([[ $bug == wild ]] && echo 92 || echo 100)"
done
