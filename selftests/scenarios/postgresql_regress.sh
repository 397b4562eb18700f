# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# PostgreSQL's own regression tests give the expected results and no fault.
# Needs what selftests/vm/fetch-postgresql makes, as the share: see selftests/servers/postgresql-suite.

root=/mnt/share/root
export PGHOST=127.0.0.1 PGPORT=6400 PGUSER=nobody PGDATABASE=postgres LC_ALL=C
version=$(ls $root/usr/lib/postgresql)
installed=/usr/lib/postgresql/$version
extension=/srv/postgresql-bugs.so
# shellcheck source=selftests/servers/postgresql-bugs.sh
. "$PROGRAMS/servers/postgresql-bugs.sh"

become_server() {
	exec unshare --root=$root --wd=/srv --setgid=65534 --setuid=65534 "$@"
}

sql() (
	become_server "$installed/bin/psql" -qAt --set=ON_ERROR_STOP=on "$@"
)

# Done once for all of the tests.
prepare() {
	local path
	[[ ! -d /srv/seed ]] || return 0
	# Nothing changes the share, and without a cache every psql would read its libraries anew.
	umount /mnt/share
	mount -t 9p -o ro,trans=virtio,msize=512000,cache=loose share /mnt/share
	for path in /dev /proc /srv /tmp /etc/passwd /etc/hosts; do
		mount --rbind $path $root$path
	done
	cp -r /mnt/share/regress "$PROGRAMS/servers/postgresql-bugs.so" /srv
	chown -R nobody: /srv
	(become_server "$installed/bin/initdb" --no-sync --auth=trust --no-locale --encoding=UTF8 seed)
}

serve() {
	prepare
	rm -rf /srv/data
	cp -a /srv/seed /srv/data
	become_server "$installed/bin/postgres" -D data -k /srv -F 2>server.log &
	postmaster=$!
	defer "kill -QUIT $postmaster; wait $postmaster"
	WAIT_SECONDS=300 wait_for sql -c '' 2>/dev/null
}

# regress PG_REGRESS-ARGUMENT...: in audit mode, so that one run shows every fault.
regress() {
	local known member status=0
	known=$(last_fault)
	for member in $postmaster $(<"/proc/$postmaster/task/$postmaster/children"); do
		mtectl enable --audit --pid "$member" || [[ ! -e /proc/$member/exe ]]
	done
	expect_json "$(status_of "$postmaster")" '.protected and .carves == "shared buffers"'

	rm -rf /srv/out
	install -d -o nobody /srv/out /srv/out/{sql,expected,testtablespace}
	(become_server "$installed/lib/pgxs/src/test/regress/pg_regress" --bindir="$installed/bin" \
		--inputdir=/srv/regress --dlpath=/srv/regress --outputdir=/srv/out --max-connections=2 "$@") ||
		status=$?
	((status == 0)) || head -n 300 /srv/out/regression.diffs
	expect_equal "$(faults_after "$known")" ""
	expect_equal $status 0
}

# It comes first, so that initdb's thousands of statements run under the rule.
test_from_the_start() {
	local known
	known=$(last_fault)
	configure <<<"[Rule]
		Executable=$root$installed/bin/postgres
		Audit=yes"
	serve
	expect_json "$(status_of "$postmaster")" '.protected and .from_start and .carves == "shared buffers"'
	expect_equal "$(faults_after "$known")" ""
}

test_bugs() {
	serve
	expect_same_behaviour
	expect_every_bug
}

# It has tests of parallel query, and queries that are costly enough for the JIT.
test_schedule() {
	serve
	regress --schedule=/srv/regress/parallel_schedule
}

# The JIT inlines copies of the server's functions, and those of mcxt.c among them.
test_parallel_query_and_jit() {
	local known query="SELECT sum(n * 1.5), max(upper(text)) FROM numbers WHERE (n + 0.5)::text LIKE '%7%'"
	known=$(last_fault)
	serve
	sql -c 'CREATE TABLE numbers AS SELECT n, md5(n::text) AS text FROM generate_series(1, 2000) n'
	sql -c "$query" >expected
	mtectl enable --audit --pid "$postmaster"
	export PGOPTIONS='-c jit_above_cost=0 -c jit_inline_above_cost=0 -c parallel_setup_cost=0
		-c parallel_tuple_cost=0 -c min_parallel_table_scan_size=0 -c max_parallel_workers_per_gather=1'
	expect_match "$(sql -c "EXPLAIN ANALYZE $query")" 'Workers Launched: 1.*Inlining true'
	sql -c "$query" | diff expected -
	expect_equal "$(faults_after "$known")" ""
}
