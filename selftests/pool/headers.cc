// SPDX-License-Identifier: GPL-2.0-or-later
/* Strict C++ can include every public header, and link to what they declare. */
#include <mtectl/pool.h>
#include <mtectl/sqlite.h>
#include <mtectl/tag.h>
#include <mtectl/view.h>

int main()
{
	mtectl_pool_options options = { sizeof(options), "c++", 4096, 2, 0 };
	mtectl_pool *pool = nullptr;
	mtectl_io io = {};
	mtectl_view view;

	if (mtectl_pool_new(&options, &pool) || mtectl_pool_claim(pool, &io, 0))
		return 1;
	return mtectl_pool_pointer(pool, 0) != io.data ||
	       mtectl_view_open(-1, 0, &view) != -EBADF || !mtectl_sqlite_methods() ||
	       *static_cast<char *>(mtectl_tag_zero(mtectl_tags_map(16), 16));
}
