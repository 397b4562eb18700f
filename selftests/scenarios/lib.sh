# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For the scenarios. Each test runs under "set -e" in an empty directory of its own.

export JEMALLOC=/usr/lib/aarch64-linux-gnu/libjemalloc.so.2
export PROGRAMS=/usr/libexec/mtectl/selftests
export STORE=/var/lib/mtectl/faults.db
export KILLED_BY_SIGSEGV=139
deferred=()

fail() {
	echo "$*" >&2
	return 1
}

# defer COMMAND: runs when the test ends, whatever its outcome. Last in, first out.
defer() {
	deferred=("$*" "${deferred[@]}")
}

clean_up() {
	local command
	set +eE
	trap - ERR
	jobs -p | xargs -r kill -KILL 2>/dev/null
	for command in "${deferred[@]}"; do
		eval "$command"
	done
}

expect_equal() {
	[[ $1 == "$2" ]] || fail "got '$1', expected '$2'"
}

# expect_match TEXT REGEX
expect_match() {
	[[ $1 =~ $2 ]] || fail "'$1' does not match '$2'"
}

# expect_json JSON JQ-CONDITION
expect_json() {
	jq -se "length == 1 and (.[0] | $2)" <<<"$1" >/dev/null || fail "not true: $2, of: $1"
}

# expect_status STATUS COMMAND...
expect_status() {
	local status=0
	"${@:2}" || status=$?
	((status == $1)) || fail "'${*:2}' gave status $status, expected $1"
}

# expect_error STATUS REGEX COMMAND...: one line on standard error, and no output.
expect_error() {
	expect_status "$1" "${@:3}" >error.out 2>error.err || fail "$(cat error.out error.err)"
	expect_equal "$(wc -l <error.err) lines, output '$(<error.out)'" "1 lines, output ''"
	expect_match "$(<error.err)" "^mtectl: .*$2"
}

# wait_for COMMAND...: until it succeeds, for at most a minute.
wait_for() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		((SECONDS < deadline)) || fail "still false after a minute: $*"
		sleep 0.05
	done
}

as_user() {
	setpriv --reuid="$1" --regid="$1" --clear-groups "${@:2}"
}

# start COMMAND...: sets $pid once the program has printed "ready". It reads from "proceed".
start() {
	local line
	rm -f to-program from-program
	mkfifo to-program from-program
	"$@" <to-program >from-program &
	pid=$!
	exec 7>to-program 8<from-program
	read -r -t 120 line <&8 || true
	expect_equal "$line" ready
}

proceed() {
	echo "$@" >&7
}

# ask WORD...: sends a line to the started program, and prints its answer.
ask() {
	local line
	proceed "$@"
	read -r -t 120 line <&8
	echo "$line"
}

# finish STATUS: lets the started program go on to its end.
finish() {
	exec 7>&-
	expect_status "$1" wait "$pid"
}

# run_program STATUS ARGUMENT...: "mtectl run ARGUMENT...", leaving its pid in $pid.
run_program() {
	mtectl run "${@:2}" &
	pid=$!
	expect_status "$1" wait "$pid"
}

# become_peer NAME COMMAND...: replaces this shell with COMMAND, on that allocator.
become_peer() {
	local scudo=/usr/lib/llvm-19/lib/clang/19/lib/linux/libclang_rt.scudo_standalone-aarch64.so
	case $1 in
	usual | glibc) exec "${@:2}" ;;
	jemalloc) LD_PRELOAD=$JEMALLOC exec "${@:2}" ;;
	glibc-tagged) GLIBC_TUNABLES=glibc.mem.tagging=3 exec "${@:2}" ;;
	scudo-tagged) LD_PRELOAD="$scudo $PROGRAMS/sync-mode.so" exec "${@:2}" ;;
	mtectl-no-stacks) exec mtectl run --no-stacks -- "${@:2}" ;;
	mtectl) exec mtectl run -- "${@:2}" ;;
	*) fail "there is no peer '$1'" ;;
	esac
}

with_peer() (
	become_peer "$@"
)

daemon_pid() {
	systemctl show -P MainPID mtectld
}

status_of() {
	mtectl status --json --pid "$1"
}

faults_of() {
	mtectl faults --json --pid "$1"
}

# Numbers tell one test's faults from the last one's. Times could fall in the same second.
last_fault() {
	mtectl faults --json | jq -s 'map(.id) | max // 0'
}

faults_after() {
	mtectl faults --json | jq -c "select(.id > $1)"
}

# count_of PID: how many faults its bugs have in all.
count_of() {
	mtectl bugs --json --pid "$1" | jq -s 'map(.count) | add // 0'
}

# configure: reads a drop-in, which is in force until the test ends.
configure() {
	[[ -e /etc/mtectl/mtectld.conf.d/test.conf ]] ||
		defer "rm /etc/mtectl/mtectld.conf.d/test.conf; mtectl reload"
	cat >/etc/mtectl/mtectld.conf.d/test.conf
	mtectl reload
}

# Debian's Redis under its own unit, with the planted bug available.
start_redis() {
	grep -q planted /etc/redis/redis.conf || cat >>/etc/redis/redis.conf <<-EOF
		loadmodule /usr/lib/aarch64-linux-gnu/mtectl/planted.so
		enable-debug-command local
		save ""
	EOF
	defer "systemctl stop redis-server; rm -rf /var/lib/redis/*"
	systemctl start redis-server
	pid=$(systemctl show -P MainPID redis-server)
}

# These last until the test ends. After the first, faults are still captured.
pause_daemon() {
	defer systemctl start mtectld
	systemctl stop mtectld.socket mtectld
}

stop_daemon() {
	pause_daemon
	systemctl stop mtectl-probes
}

unload_module() {
	stop_daemon
	wait_for rmmod mtectl
}

# copy_into_store COUNT FAULT: without its stacks. Each copy has a name of its own for any "|".
copy_into_store() {
	pause_daemon
	jq -c --arg now "$(date -u +%FT%T.%NZ)" '.uid = "|" | .time = $now | .stack = [] | .alloc_stack = []' <<<"$2" |
		awk -v count="$1" '{ for (i = 0; i < count; i++) { copy = $0; gsub(/\|/, "copy-" i, copy); print copy } }' |
		mtectl import --db $STORE
	systemctl start mtectld
}
