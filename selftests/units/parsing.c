// SPDX-License-Identifier: GPL-2.0-or-later
/* The small pure functions: text, times, memory maps and names. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "kernel/record_names.h"
#include "process/coverage.h"
#include "process/maps.h"
#include "units.h"

#define NOW (1800000000 * USEC_PER_SEC) /* 2027-01-15 08:00:00 UTC */

static FILE *reading(const char *text)
{
	return fmemopen((void *)text, strlen(text), "r");
}

UNIT(outside_text_stays_text)
{
	ck_assert_str_eq(text_for_terminal("caf\xc3\xa9\n\x1b[0m\x7f"),
			 "caf\xc3\xa9\\x0a\\x1b[0m\\x7f");
	ck_assert_str_eq(text_for_terminal("\xc2\x9b\xe2\x80\xae"), "\\xc2\\x9b\\xe2\\x80\\xae");
	ck_assert_str_eq(text_as_utf8("a\n\xff\xc3"), "a\n\\xff\\xc3");
	ck_assert_str_eq(text_as_utf8("\xed\xa0\x80\xef\xbf\xbf"),
			 "\\xed\\xa0\\x80\\xef\\xbf\\xbf");
}

static int64_t seconds_from_now(const char *text)
{
	int64_t usec;

	return timestamp_parse(text, NOW, &usec) ? INT64_MIN : (usec - NOW) / USEC_PER_SEC;
}

UNIT(times_are_read_as_people_write_them)
{
	static const char *const wrong[] = { "",
					     "soon",
					     "2h",
					     "-2",
					     "-2x",
					     "2027-13-01",
					     "@",
					     "-h",
					     "2027-01-15 nine",
					     "-99999999999999999999w" };
	int64_t usec;

	setenv("TZ", "CET-1", true);
	tzset();
	ck_assert_int_eq(seconds_from_now("now"), 0);
	ck_assert_int_eq(seconds_from_now("-90min"), -5400);
	ck_assert_int_eq(seconds_from_now("2 hours ago"), -7200);
	ck_assert_int_eq(seconds_from_now("Today"), -9 * 3600);
	ck_assert_int_eq(seconds_from_now("yesterday"), -33 * 3600);
	ck_assert_int_eq(seconds_from_now("2027-01-15 09:01"), 60);
	ck_assert_int_eq(seconds_from_now("2027-01-15 08:00:05 UTC"), 5);
	ck_assert_int_eq(seconds_from_now("2027-01-15T10:00:00+02:00"), 0);
	ck_assert_int_eq(seconds_from_now("@1800000007"), 7);
	for (size_t i = 0; i < sizeof(wrong) / sizeof(wrong[0]); i++)
		ck_assert_msg(seconds_from_now(wrong[i]) == INT64_MIN, "'%s' was accepted",
			      wrong[i]);

	ck_assert_int_eq(timestamp_parse(timestamp_format(NOW + 42).text, 0, &usec), 0);
	ck_assert_int_eq(usec, NOW + 42);
}

UNIT(claims_are_near_and_leave_room_to_grow)
{
	struct maps maps;

	ck_assert_int_eq(
		maps_read(reading("10000-20000 rw-p 0 00:00 0      [heap]\n"
				  "80000-90000 r-xp 1000 fe:01 77   /lib/a b.so (deleted)\n"
				  "91000-92000 rw-p 0 00:00 0 \n"
				  "f0000-f8000 rw-p 0 00:00 0       [stack]\n"),
			  &maps),
		0);
	ck_assert_str_eq(maps_find(&maps, 0x8ffff)->name, "/lib/a b.so (deleted)");
	ck_assert_ptr_null(maps_find(&maps, 0x90000));
	ck_assert_uint_eq(maps_reserve(&maps, 0x1000, 0x8f000), 0x90000);
	ck_assert_uint_eq(maps_reserve(&maps, 0x1000, 0x8f000), 0x92000);
	ck_assert_uint_eq(maps_reserve(&maps, 0x1000, 0x20000), 0x7f000);
	ck_assert_uint_eq(maps_reserve(&maps, 0x100000, 0x80000), 0);
}

static const char smaps[] =
	"1000-2000 rw-p 0 0:0 0\nRss: 8 kB\nAnonymous: 8 kB\nSwap: 4 kB\nSwapPss: 4 kB\nVmFlags: rd mt \n"
	"2000-3000 rw-p 0 0:0 0\nRss: 30 kB\nAnonymous: 30 kB\nVmFlags: rd mt \n"
	"a000-b000 rw-p 0 0:0 0\nRss: 100 kB\nAnonymous: 100 kB\nVmFlags: rd wr \n"
	"b000-c000 rw-s 0 0:1 7 /dev/zero (deleted)\nRss: 500 kB\nAnonymous: 0 kB\nVmFlags: rd sh \n"
	"c000-d000 r--s 0 8:1 9 /srv/table\nRss: 7000 kB\nAnonymous: 0 kB\nVmFlags: rd sh \n";

UNIT(only_small_blocks_count_as_tagged)
{
	struct heap_shape heap = { 0x2000, 0x3000, 5 << 10 };
	struct coverage coverage =
		coverage_measure(reading(smaps), heap, adapter_for_program("/bin/postgres2"));

	ck_assert_uint_eq(coverage.tagged, 12 << 10);
	ck_assert_uint_eq(coverage.uncovered, 630 << 10);
	ck_assert_uint_eq(coverage.large, 30 << 10);
	ck_assert_uint_eq(coverage.shared, 500 << 10);

	coverage = coverage_measure(reading(smaps), heap,
				    adapter_for_program("/bin/postgres (deleted)"));
	ck_assert_uint_eq(coverage.tagged, 7 << 10);
	ck_assert_uint_eq(coverage.uncovered, 635 << 10);
}

#define RECORDED(text) { sizeof(text), text }

UNIT(names_come_from_components)
{
	struct fault_record record = { .exe = RECORDED("redis\0bin\0usr"),
				       .cgroup = RECORDED(
					       "system.slice\0db.slice\0_cpu.service\0payload") };

	ck_assert_str_eq(record_exe(&record), "/usr/bin/redis");
	ck_assert_str_eq(record_unit(&record), "cpu.service");
	record.cgroup = (struct record_names)RECORDED("docker\0abc.scope");
	ck_assert_ptr_null(record_unit(&record));
}
