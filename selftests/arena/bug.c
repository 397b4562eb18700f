// SPDX-License-Identifier: GPL-2.0-or-later
/* arena-bug BUG SIZE: commits that bug on an object of that size, which has live neighbours. */
#include "program.h"
#include "region_allocator.h"

static struct region region = { .name = "rows" };

static FRAME char *make_item(size_t size)
{
	return launder(item_new(&region, size));
}

static FRAME void drop_item(char *item)
{
	item_free(item);
	launder(item);
}

static FRAME void end_rows(void (*end)(struct region *region))
{
	end(&region);
	launder(end);
}

static void commit(const char *bug, char *item, size_t size)
{
	if (!strcmp(bug, "past_end")) {
		touch(item + size);
	} else if (!strcmp(bug, "into_neighbour")) {
		touch(item + size + 20);
	} else if (!strcmp(bug, "before_start")) {
		touch(item - 1);
	} else if (!strcmp(bug, "off_by_one")) {
		item[size] = 0;
		end_rows(region_reset);
	} else if (!strcmp(bug, "after_free") || !strcmp(bug, "after_reuse")) {
		drop_item(item);
		if (!strcmp(bug, "after_reuse"))
			make_item(size);
		touch(item + 8);
	} else if (!strcmp(bug, "after_reset") || !strcmp(bug, "after_delete")) {
		end_rows(strcmp(bug, "after_reset") ? region_delete : region_reset);
		make_item(size);
		touch(item + 8);
	} else if (!strcmp(bug, "after_move")) {
		item_resize(item, 8 * size);
		touch(item + 8);
	} else if (!strcmp(bug, "double_free")) {
		drop_item(item);
		drop_item(item);
	} else if (!strcmp(bug, "inner_free")) {
		drop_item(item + 16);
	}
}

int main(int argc, char **argv)
{
	size_t size;
	char *item;

	REQUIRE(argc == 3);
	size = strtoul(argv[2], NULL, 10);
	make_item(size);
	item = make_item(size);
	make_item(size);
	commit(argv[1], item, size);
	return 0;
}
