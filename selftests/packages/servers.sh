# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Redis servers under a load that checks every reply.
# shellcheck source=selftests/scenarios/redis.sh
. /mnt/share/redis.sh

# Redis's unit may execute only what is under /usr/lib.
PLANTED=/usr/lib/planted.so
export UNIT_PORT=6379 LONE_PORT=6380
declare -A loads

plant_bug() {
	[[ ! -e $PLANTED ]] || return 0
	install /mnt/share/planted.so $PLANTED
	printf 'loadmodule %s\nsave ""\n' $PLANTED >>/etc/redis/redis.conf
}

pid_at() {
	redis-cli -p "$1" info server | sed -n 's/^process_id:\([0-9]*\).*/\1/p'
}

start_unit() {
	plant_bug
	defer systemctl stop redis-server
	systemctl restart redis-server
}

start_lone() {
	plant_bug
	redis-server --port $LONE_PORT --save '' --loadmodule $PLANTED >lone.log &
	wait_for redis-cli -p $LONE_PORT ping
}

has_counted() {
	local count
	count=$(redis-cli -p "$1" get counter)
	((${count:-0} > $2))
}

# The guest has one CPU, which DKMS needs too.
start_load() {
	mkdir "load-$1"
	pid_at "$1" >"load-$1/pid"
	(
		cd "load-$1" || exit
		renice -n 19 $BASHPID
		port=$1
		# shellcheck disable=SC2317 # checked_load calls it
		redis-cli() { command redis-cli -p "$port"; }
		checked_load
	) &
	loads[$1]=$!
	wait_for has_counted "$1" 0
}

# The same process has answered every request rightly, and still does.
expect_unharmed() {
	wait_for has_counted "$1" $(($(redis-cli -p "$1" get counter) + 100))
	touch "load-$1/stop"
	wait "${loads[$1]}"
	expect_equal "$(pid_at "$1")" "$(<"load-$1/pid")"
	expect_equal "$(redis-cli -p "$1" get counter)" $(($(<"load-$1/rounds") * 100))
}

# trip PORT: the planted bug kills that server. Prints the first fault.
trip() {
	local pid
	pid=$(pid_at "$1")
	redis-cli -p "$1" planted.greet world >&2 || true
	wait_for test ! -e "/proc/$pid/fd/0"
	faults_of "$pid" | jq -cs 'map(select(.stack[0].function == "greet_command")) | last'
}

expect_caught() {
	expect_json "$(trip "$1")" '.cause == "use-after-free" and .stack[0].line > 0 and
		.free_stack[0].function == "session_close"'
}

expect_not_caught() {
	expect_match "$(redis-cli -p "$1" planted.greet world)" '^-?[0-9]+$'
}
