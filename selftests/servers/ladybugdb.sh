# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154

serve() {
	launch_shell node "$SERVERS/ladybugdb.js" /opt/ladybugdb database
	converse <<-EOF
		CREATE NODE TABLE Person(id INT64 PRIMARY KEY, name STRING, city INT64);
		CREATE REL TABLE Knows(FROM Person TO Person, since INT64);
		RETURN 'done';
	EOF
}

work() {
	awk -v first=$((($1 - 1) * scale * 500)) -v end=$(($1 * scale * 500)) 'BEGIN {
		for (i = first; i < end; i++) {
			print i ",Person number " i "," i % 200 >"people.csv"
			for (j = 1; j <= 5; j++)
				print i "," (i * 31 + j * 7919) % end "," 1990 + i * j % 35 >"knows.csv"
		}
	}'
	converse <<-EOF
		COPY Person FROM 'people.csv' (header = false);
		COPY Knows FROM 'knows.csv' (header = false);
		MATCH (a:Person)-[:Knows]->()-[:Knows]->(c) WHERE a.city < 50 RETURN count(*), sum(c.id);
		MATCH (a:Person)-[:Knows*1..3]->(b) WHERE a.id < 20 RETURN count(DISTINCT b.id);
		MATCH (a:Person)-[k:Knows]->(b) RETURN b.city, count(*) AS n, sum(k.since), max(a.name) ORDER BY n DESC, b.city LIMIT 5;
		MATCH (a:Person)-[:Knows]->(b) WITH b.name AS name, count(*) AS n RETURN n, count(*) ORDER BY n;
		RETURN 'done';
	EOF
}
