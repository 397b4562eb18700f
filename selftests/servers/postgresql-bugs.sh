# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# For the scenarios that use postgresql_bugs.c. They define sql(), $version, $extension
# and $postmaster, which is not yet protected.

create_plant() {
	sql -c "CREATE OR REPLACE FUNCTION plant(cstring, cstring, bigint) RETURNS cstring AS '$extension' LANGUAGE C"
}

# planted_bugs: "BUG CONTEXT-TYPE SIZE CAUSE" for each.
planted_bugs() {
	local size type
	for size in 24 9000; do
		printf "%s AllocSet $size %s\n" past_end buffer-overflow before_start buffer-underflow \
			after_free use-after-free after_reset use-after-free after_delete use-after-free \
			after_move use-after-free double_free double-free
	done
	echo off_by_one AllocSet 21 buffer-overflow
	for type in Generation Slab; do
		printf "%s $type 24 %s\n" past_end buffer-overflow after_free use-after-free after_reset use-after-free
	done
	((version < 17)) || printf "%s Bump 24 %s\n" past_end buffer-overflow after_reset use-after-free
}

# Each bug has a session of its own, since repeats are only counted.
expect_every_bug() {
	local known faults
	known=$(last_fault)
	mtectl enable --audit --pid "$postmaster"
	create_plant
	planted_bugs | awk '{ printf "\\connect\nSELECT plant(\047%s\047, \047%s\047, %d);\n", $1, $2, $3 }' | sql >/dev/null
	faults=$(faults_after "$known" | jq -s 'sort_by(.id)')
	diff <(planted_bugs | awk '{ print $4, $3, "palloc Rows make_row" }') \
		<(jq -r '.[] | "\(.cause) \(.block_size) \(.allocator) \(.owner) \(.alloc_stack[0].function)"' <<<"$faults")
}

# What a correct program can tell of its contexts: contents, limits, accounting and spills.
session_answers() {
	cat >&7 <<-'EOF'
		SELECT plant('churn', 'AllocSet', 0) FROM generate_series(1, 3);
		SELECT plant('account', type::cstring, size)
			FROM unnest('{AllocSet,Generation,Slab}'::text[]) type, unnest('{32,100,9001}'::int[]) size;
		SELECT plant('allocate', 'AllocSet', 0), plant('try_huge', 'AllocSet', 1::bigint << 60);
		SELECT plant('allocate', 'AllocSet', -1);
		SELECT plant('allocate', 'AllocSet', 1 << 30);
		SELECT plant('resize', 'AllocSet', 1 << 30);
		SET work_mem = 64;
		SET enable_sort = off;
		SET jit = off;
		SELECT spill('SELECT n::text FROM generate_series(1, ' || rows || ') n ' || clause)
			FROM unnest('{100,3000}'::int[]) rows, unnest('{ORDER BY 1,GROUP BY 1}'::text[]) clause;
		RESET ALL;
		\echo end
	EOF
	sed -un '/^end$/q; s/^psql:[^ ]* //; p' <&8
}

# One session answers alike before, under and after protection, and keeps its chunks throughout.
expect_same_behaviour() {
	local known change backend
	known=$(last_fault)
	create_plant
	sql <<-'EOF'
		CREATE FUNCTION spill(query text) RETURNS text LANGUAGE plpgsql AS $$
		DECLARE plan json;
		BEGIN
			EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
			plan = plan->0->'Plan';
			RETURN concat_ws(' ', plan->'Sort Space Type', plan->'Sort Space Used', (plan->>'HashAgg Batches')::int > 1);
		END $$;
	EOF
	mkfifo requests answers
	sql --set=ON_ERROR_STOP=off <requests >answers 2>&1 &
	exec 7>requests 8<answers
	backend=$(ask 'SELECT pg_backend_pid();')
	session_answers >expected
	expect_equal "$(grep -c '^intact$' expected) $(grep -c 'invalid memory alloc' expected)" "3 3"
	expect_match "$(tail -n 4 expected | sort | paste -sd,)" '^"Disk" [0-9]+,"Memory" [0-9]+,f,t$'
	for change in enable disable 'enable --audit'; do
		# shellcheck disable=SC2086
		mtectl $change --pid "$backend"
		session_answers | diff expected -
	done
	expect_equal "$(faults_after "$known")" ""

	# The session is protected again, after all of that.
	proceed "SELECT plant('after_free', 'AllocSet', 24);"
	exec 7>&-
	cat <&8 >/dev/null
	expect_json "$(faults_of "$backend")" '.cause == "use-after-free" and .allocator == "palloc"'
}
