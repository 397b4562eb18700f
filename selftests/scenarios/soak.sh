# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Redis and MariaDB under load, while everything happens to mtectl at random. Needs --root servers.

# shellcheck source=selftests/servers/lib.sh
. "$PROGRAMS/servers/lib.sh"

# Each pass starts from nothing, so its answers are the same as the first's.
redis_pass() {
	redis flushall
	work 1
}

mariadb_pass() {
	oltp shared --threads=4 --rand-type=uniform --events=20 run
	sql 'CHECK TABLE shared.sbtest1; SELECT count(*), sum(id) FROM shared.sbtest1'
}

# load NAME: serves and loads it until there is a file "stop", and leaves NAME.pid and NAME.passes.
load() (
	local here=$PWD passes=0
	CGROUP=/sys/fs/cgroup/$1
	port=$2
	begin_trial "$1" usual 1
	[[ $1 == redis ]] || work 1
	"$1_pass" >first
	echo "$pid" >"$here/$1.pid"
	until [[ -e $here/stop ]]; do
		"$1_pass" >this
		diff first this
		passes=$((passes + 1))
	done
	echo $passes >"$here/$1.passes"
)

change_a_server() {
	local options=("" "" --audit --no-stacks "--mode async")
	if ((RANDOM % 3)); then
		# shellcheck disable=SC2086
		mtectl enable --pid "${servers[RANDOM % 2]}" ${options[RANDOM % 5]}
	else
		mtectl disable --pid "${servers[RANDOM % 2]}"
	fi
}

make_faults() {
	ask
	faults=$((faults + 25))
}

# The faults are under way, or have just happened.
kill_the_daemon() {
	proceed
	systemctl kill --signal=KILL mtectld
	read -r -t 120 _ <&8
	faults=$((faults + 25))
	wait_for mtectl doctor
}

reload_the_module() {
	systemctl stop mtectld.socket mtectld mtectl-probes
	wait_for rmmod mtectl
	systemctl start mtectld
}

# In kilobytes: the two servers, the daemon, and the kernel's own memory.
memory_now() {
	local process
	for process in "${servers[@]}" "$(daemon_pid)"; do
		awk '/^RssAnon/ { printf "%d ", $2 }' "/proc/$process/status"
	done
	awk '/^(SUnreclaim|VmallocUsed|Percpu)/ { sum += $2 } END { print sum }' /proc/meminfo
}

# After the first third has warmed everything up, the last may exceed the second by 5% and 1 MiB.
expect_no_growth() {
	awk '{ for (i = 1; i <= NF; i++) seen[NR, i] = $i }
		END {
			split("redis mariadb mtectld kernel", names)
			for (i = 1; i <= 4; i++) {
				for (row = 1; row <= NR; row++)
					if (seen[row, i] > most[third = int(3 * (row - 1) / NR), i])
						most[third, i] = seen[row, i]
				print names[i] " kB at most, by thirds:", most[0, i], most[1, i], most[2, i]
				grew += most[2, i] > most[1, i] * 1.05 + 1024
			}
			exit grew
		}' "$1"
}

test_soak() {
	local loads=() servers faults=0 end action actions=0
	load redis 6400 &
	loads+=($!)
	load mariadb 6500 &
	loads+=($!)
	wait_for test -s redis.pid
	until [[ -s mariadb.pid ]]; do kill -0 "${loads[@]}" && sleep 1; done
	servers=("$(<redis.pid)" "$(<mariadb.pid)")
	start mtectl run -- faulty bursts 25

	RANDOM=${SOAK_SEED:-1}
	for ((end = SECONDS + ${SOAK_MINUTES:-30} * 60; SECONDS < end; actions++)); do
		case $((RANDOM % 12)) in
		0) action=reload_the_module ;;
		1 | 2) action=kill_the_daemon ;;
		3 | 4 | 5) action=make_faults ;;
		*) action=change_a_server ;;
		esac
		echo "$action" >>actions
		"$action" >/dev/null
		expect_equal "$(count_of "$pid")" $faults
		kill -0 "${loads[0]}"
		kill -0 "${loads[1]}"
		memory_now >>memory
	done

	expect_equal "$(faults_of "${servers[0]}")$(faults_of "${servers[1]}")" ""
	touch stop
	wait "${loads[0]}"
	wait "${loads[1]}"
	{
		sort actions | uniq -c
		echo "$faults faults; $(<redis.passes) and $(<mariadb.passes) passes of load"
	} | tee /tmp/soak.summary
	expect_no_growth memory | tee -a /tmp/soak.summary
}

# Each kind of request, and a crash.
daemon_round() {
	start bug --wait use_after_free
	mtectl enable --audit --pid "$pid"
	mtectl disable --pid "$pid"
	mtectl enable --pid "$pid"
	mtectl status
	finish "$KILLED_BY_SIGSEGV"
	mtectl bugs --pid "$pid"
	mtectl reload
	curl -sf http://127.0.0.1:9748/metrics
}

# Its kilobytes in use, and its descriptors.
daemon_size() {
	local descriptors=("/proc/$(daemon_pid)"/fd/*)
	awk -v descriptors=${#descriptors[@]} '/^RssAnon/ { print $2, descriptors }' "/proc/$(daemon_pid)/status"
}

# The soak kills it too often to show this.
test_daemon_does_not_grow() {
	local daemon round
	run_program "$KILLED_BY_SIGSEGV" bug overflow
	copy_into_store 3000 "$(faults_of "$pid")"
	configure <<<$'[Daemon]\nMetrics=yes\n[Rule]\nCGroup=/nothing'
	daemon=$(daemon_pid)
	# This fills SQLite's cache, which would otherwise grow with the store.
	mtectl export >/dev/null
	for ((round = 1; round <= 600; round++)); do
		daemon_round >/dev/null 2>&1
		((round % 200)) || daemon_size >>sizes
	done
	expect_equal "$(daemon_pid)" "$daemon"
	echo "mtectld's kB and descriptors, after each 200 rounds: $(paste -sd, sizes)" | tee -a /tmp/soak.summary
	awk 'NR == 1 { first = $1; descriptors = $2 } END { exit $1 > first + 128 || $2 > descriptors + 8 }' sizes
}
