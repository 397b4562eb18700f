# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# guest: --icount --root all-servers
# servers.sh [NAME...]: what protection costs real servers. $PEERS and $SCALES narrow it further.
# shellcheck source=selftests/bench/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=selftests/servers/lib.sh
. "$PROGRAMS/servers/lib.sh"

servers=(redis redis-upstream leveldb rocksdb sqlite mariadb mysql postgresql postgresql-olap duckdb ladybugdb memcached nginx)
containers=(list queue hash map)
read -ra peers <<<"usual ${PEERS:-glibc-tagged scudo-tagged mtectl-no-stacks mtectl}"
read -ra scales <<<"${SCALES:-1 10}"
(($#)) || set -- "${servers[@]}" "${containers[@]}"
declare -A cost memory

# measure NAME PEER SCALE: prints the answers, and writes the cost, the peak and the tags to fd 3.
measure() {
	local name=$1 before after meter
	[[ " ${containers[*]} " != *" $1 "* ]] || export container=$1 name=containers
	begin_trial "$name" "$2" "$3"
	exec {meter}> >(peak_memory $CGROUP "$pid" >peak)
	before=$(cpu_used)
	work 1
	work 2
	work 3
	after=$(cpu_used)
	echo >&"$meter"
	wait_for test -s peak
	verify
	echo "$((after - before)) $(<peak) $(tagged_granules)" >&3
}

# trial NAME PEER SCALE: a peer that gives no figures gets a word in their place.
trial() {
	local key="$*" used peak tags
	(failure_file=/dev/null && measure "$@") >"answers.$2" 3>figures 2>errors &
	wait $! || true
	if ! read -r used peak tags <figures; then
		[[ $2 == *-tagged ]] || { cat errors && mtectl faults --no-legend; } >&2
		used=crashes peak=crashes
	elif ! cmp -s answers.usual "answers.$2"; then
		used=wrong peak=wrong
	elif [[ $2 != usual ]] && ((tags < 1000)); then
		used=untagged peak=untagged
	fi
	cost[$key]=$used memory[$key]=$peak
}

# over TABLE NAME PEER SCALE: in percent of the usual allocator's figure.
over() {
	local -n table=$1
	awk -v usual="${table[$2 usual $4]}" -v peer="${table[$2 $3 $4]}" \
		'BEGIN { print peer + 0 && usual + 0 ? sprintf("%+.1f", 100 * (peer / usual - 1)) : peer }'
}

# summary TABLE PEER SCALE: the geometric mean and the worst of the servers that were measured.
summary() {
	local name
	for name in "${servers[@]}"; do
		[[ -z ${cost[$name usual $3]:-} ]] || over "$1" "$name" "$2" "$3"
	done | awk '!/^[-+]/ { failed = $0 } { sum += log(1 + $1 / 100) } NR == 1 || $1 + 0 > worst { worst = $1 + 0 }
		END { print failed ? failed " " failed : sprintf("%.2f %.1f", 100 * (exp(sum / (NR + !NR)) - 1), worst) }'
}

for scale in "${scales[@]}"; do
	echo "At size $scale: millions of $UNIT on the usual allocator, and percent more; then peak MiB."
	row "" usual "${peers[@]:1}" usual "${peers[@]:1}" | sed 's/mtectl-no-stacks/no-stacks/g; s/\([a-z]*\)-tagged/    \1/g'
	for name; do
		costs=() peaks=()
		for peer in "${peers[@]}"; do
			trial "$name" "$peer" "$scale"
			costs+=("$(over cost "$name" "$peer" "$scale")")
			peaks+=("$(over memory "$name" "$peer" "$scale")")
		done
		[[ ${costs[0]} == +0.0 ]] || fail "$name does not work at all"
		usual=("${cost[$name usual $scale]}" "${memory[$name usual $scale]}")
		row "$name" $((usual[0] / 1000000)) "${costs[@]:1}" $((usual[1] / 1024)) "${peaks[@]:1}"
	done
	echo
done

for scale in "${scales[@]}"; do
	read -r mean worst < <(summary cost mtectl "$scale")
	target "size $scale, geometric mean, percent" "$mean" '<=' 3
	target "size $scale, worst server, percent" "$worst" '<=' 10
	[[ ${peers[*]} == *no-stacks* ]] || continue
	read -r mean _ < <(summary cost mtectl-no-stacks "$scale")
	target "size $scale, geometric mean without stacks, percent" "$mean" '<=' 1
done
read -r _ worst < <(summary memory mtectl "$scale")
target "size $scale, memory of the worst server, percent" "$worst" '<=' 20
[[ ${peers[*]} == *no-stacks* ]] || exit 0
read -r _ worst < <(summary memory mtectl-no-stacks "$scale")
target "size $scale, memory of the worst server without stacks, percent" "$worst" '<=' 10
