# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For the scenarios and benchmarks. Each test runs in an empty directory of its own,
# and any command that fails outside a condition fails it, in $(...) and <(...) too.

export JEMALLOC=/usr/lib/aarch64-linux-gnu/libjemalloc.so.2
export PROGRAMS=/usr/libexec/mtectl/selftests
export STORE=/var/lib/mtectl/faults.db
export KILLED_BY_SIGSEGV=139
deferred=()

# A failure that cannot end the test's own shell creates this file instead.
failure_file=/dev/null

begin_test() {
	set -eEo pipefail
	failure_directory=$(mktemp -d)
	failure_file=$failure_directory/test
	trap 'on_error "${BASH_SOURCE[0]##*/}:$LINENO: failed: $BASH_COMMAND"' ERR
	trap end_test EXIT
	cd "$(mktemp -d)" || exit
}

# True in $(...), where bash turns "set -e" off, and in <(...), which writes to a
# pipe of its own. Bash drops the status of both. A background job's goes to "wait".
is_status_lost() {
	local output=/proc/$BASHPID/fd/1
	[[ $- != *e* ]] || [[ $(readlink "$output") == pipe:* && ! $output -ef /proc/$$/fd/1 ]]
}

on_error() {
	local status=$?
	echo "$1" >&2
	! is_status_lost || : >"$failure_file"
	exit "$status"
}

fail() {
	echo "$*" >&2
	[[ -z ${is_ending:-} ]] || : >"$failure_file"
	return 1
}

# defer COMMAND: runs when the test ends, whatever its outcome. Last in, first out.
# Its status is ignored, but a wait_for or expect_* in it can still fail the test.
defer() {
	deferred=("$*" "${deferred[@]}")
}

end_test() {
	local status=$? command is_ending=1
	set +eE
	trap - ERR
	[[ ! -e $failure_file ]] || status=1
	# What the killed jobs leave running may fail, and goes on using the first file.
	failure_file=$failure_directory/deferred
	jobs -p | xargs -r kill -KILL 2>/dev/null
	for command in "${deferred[@]}"; do
		eval "$command"
	done
	[[ ! -e $failure_file ]] || status=1
	rm -rf "$failure_directory"
	exit "$status"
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

# holds COMMAND...: whether it succeeds, without a failed query or check on the way.
holds() {
	local failure_file=${failure_directory:-/nonexistent}/poll.$BASHPID status=0
	"$@" || status=1
	[[ ! -e $failure_file ]] || { rm "$failure_file" && status=1; }
	return "$status"
}

# wait_for COMMAND...: until it holds, for at most $WAIT_SECONDS, or a minute.
wait_for() {
	local limit=${WAIT_SECONDS:-60} began=$SECONDS
	until holds "$@"; do
		((SECONDS - began < limit)) || fail "still false after $limit s: $*" || return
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

# query ARGUMENT...: mtectl, for its output. Bash has no ERR trap in a condition such
# as [[ -z $(...) ]] || fail, where no output must not be taken for an answer either.
query() {
	mtectl "$@" && return
	[[ $- == *e* ]] || : >"$failure_file"
	return 1
}

main_pid() {
	systemctl show -P MainPID "$1"
}

# make_unit NAME LINE...: a service that lasts until the test ends.
make_unit() {
	defer "systemctl stop $1; rm /run/systemd/system/$1.service"
	printf '%s\n' '[Service]' Type=exec "${@:2}" >"/run/systemd/system/$1.service"
}

# changes MATCH...: the journal's entries about changes.
changes() {
	journalctl --sync
	journalctl -o cat MESSAGE_ID=c84a72d1093e4f6bb15d2e8c7a90f346 "$@"
}

# has_status PID JQ-CONDITION
has_status() {
	status_of "$1" | jq -e "$2" >/dev/null
}

status_of() {
	query status --json --pid "$1"
}

faults_of() {
	query faults --json --pid "$1"
}

# Numbers tell one test's faults from the last one's. Times could fall in the same second.
last_fault() {
	query faults --json | jq -s 'map(.id) | max // 0'
}

faults_after() {
	query faults --json | jq -c "select(.id > $1)"
}

# backlog FIELD: the daemon's count of "pending", "foreign" or "dropped" faults.
backlog() {
	varlinkctl call /run/mtectl/io.mtectl io.mtectl.Describe '{}' | jq -e ".$1"
}

backlog_is() {
	[[ $(backlog "$1") == "$2" ]]
}

# in_store SQL: once all is stored. For hundreds of faults this is far quicker than a listing.
in_store() {
	wait_for backlog_is pending 0
	sqlite3 "$STORE" "$1"
}

empty_store() {
	wait_for backlog_is pending 0
	rm -f "$STORE"*
	query faults
}

# count_of PID: how many faults its bugs have in all.
count_of() {
	query bugs --json --pid "$1" | jq -s 'map(.count) | add // 0'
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
