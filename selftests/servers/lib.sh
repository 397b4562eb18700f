# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Puts a server to work. Each NAME.sh beside this file defines:
#
#   serve       starts it with launch or launch_shell, and waits until it answers
#   work ROUND  one of three rounds, sized by $scale and $effort; prints what must not vary
#   verify      prints the outcome of the database's own checks, if it has any
#   keep_client if it forks for each client: starts one that stays, and adds its pid to $kept

SERVERS=$PROGRAMS/servers
CGROUP=/sys/fs/cgroup/server
export port=6400

# launch COMMAND...: on the allocator $peer, without privileges, in a cgroup of its own,
# and in $root if that is set.
launch() {
	touch server.log
	chown -R server: .
	(
		echo "$BASHPID" >$CGROUP/cgroup.procs
		become_peer "$peer" unshare --root="${root:-/}" --wd="$PWD" \
			--setgid="$(id -g server)" --setuid="$(id -u server)" "$@"
	) <&0 2>>server.log &
	pid=$!
	echo $pid >$CGROUP/cgroup.procs
}

# launch_shell COMMAND...: for a library, in a program that reads requests from its input.
launch_shell() {
	mkfifo requests answers
	exec 7<>requests 9<>answers
	launch "$@" <&7 >&9 7>&- 9>&-
	exec 8<answers 9>&-
}

# converse: sends its input, which must end by asking for a line "done", and prints the answers.
converse() {
	cat <&0 >&7 &
	awk -W interactive '$0 == "done" { ended = 1; exit } 1; END { exit !ended }' <&8 ||
		fail "the server has stopped: $(tail server.log)"
}

members() {
	cat $CGROUP/cgroup.procs
}

is_gone() {
	[[ -z $(members) ]]
}

# await COMMAND...: like wait_for, but gives up once the server has died.
await() {
	until "$@" >/dev/null 2>&1; do
		! is_gone || fail "the server has stopped: $(tail server.log)" || return
		sleep 0.1
	done
}

# What the server has used so far: instructions under --icount, and otherwise nanoseconds.
cpu_used() {
	local microseconds
	read -r _ microseconds <$CGROUP/cpu.stat
	echo $((microseconds * 1000))
}

verify() {
	:
}

keep_client() {
	:
}

end_trial() {
	echo 1 >$CGROUP/cgroup.kill
	wait_for is_gone
	wait_for rmdir $CGROUP
	rm -rf "$1"
}

# begin_trial NAME PEER SCALE: call it in a subshell. The server lives until that ends.
begin_trial() {
	peer=$2
	# Ten times the data gets three times the requests, to suit an emulator.
	export scale=$3 effort=$((($3 + 3) / 4))
	# shellcheck source=/dev/null
	. "$SERVERS/$1.sh"
	cd "$(mktemp -d /srv/trial.XXXXXX)" || return
	mkdir $CGROUP
	# shellcheck disable=SC2064
	trap "end_trial $PWD 2>/dev/null" EXIT
	serve
}

# The granules that have a tag other than 0, in all of the server's processes.
tagged_granules() {
	# shellcheck disable=SC2046
	count_tags $(members)
}

# statements FILE ROUND: that file, with SCALE and ROUND filled in.
statements() {
	sed "s/\bSCALE\b/$scale/g; s/\bROUND\b/$2/g" "$SERVERS/$1"
}
