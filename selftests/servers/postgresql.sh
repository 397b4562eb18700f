# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154

export PATH=/usr/lib/postgresql/17/bin:$PATH PGHOST=127.0.0.1 PGPORT=$port PGUSER=server PGDATABASE=postgres
clients=()

serve() {
	cp -r /srv/seeds/postgresql data
	chmod 700 data
	launch postgres -D data -p "$port" -k "$PWD"
	await pg_isready
}

# Each client has its own random numbers, and sums do not depend on their order.
work() {
	if (($1 == 1)); then
		psql -q --set=ON_ERROR_STOP=on <<-EOF
			\! pgbench --initialize --init-steps=t --quiet 2>/dev/null
			INSERT INTO pgbench_branches VALUES (1, 0);
			INSERT INTO pgbench_tellers SELECT generate_series(1, 10), 1, 0;
			INSERT INTO pgbench_accounts SELECT generate_series(1, $scale * 5000), 1, 0, '';
			\! pgbench --initialize --init-steps=p --quiet 2>/dev/null
		EOF
		# pgbench's own data comes only in steps of 100,000 accounts.
		pgbench --show-script=tpcb-like 2>&1 | sed "s/100000 \* :scale/$((scale * 5000))/" >script.sql
	fi
	pgbench --no-vacuum --file=script.sql --client=4 --transactions=$((effort * 30)) --random-seed="$1" 2>&1 |
		grep '^number of'
}

keep_client() {
	local input
	exec {input}> >(exec psql -qAt >"client.${#clients[@]}")
	clients+=("$input")
	echo 'SELECT pg_backend_pid();' >&"$input"
	await test -s "client.$((${#clients[@]} - 1))"
	kept+=,$(<"client.$((${#clients[@]} - 1))")
}

verify() {
	local client
	for client in "${!clients[@]}"; do
		echo "SELECT 'sum', sum(abalance), count(DISTINCT aid % 999) FROM pgbench_accounts;" >&"${clients[client]}"
		await grep -q sum "client.$client"
		grep sum "client.$client"
	done
	psql -qAt --set=ON_ERROR_STOP=on <<-EOF
		CREATE EXTENSION amcheck;
		SELECT count(*) FROM verify_heapam('pgbench_accounts');
		SELECT bt_index_check('pgbench_accounts_pkey', true);
		SELECT sum(abalance), sum(abalance::bigint * aid), (SELECT sum(delta) FROM pgbench_history) FROM pgbench_accounts;
	EOF
}
