# SPDX-License-Identifier: MIT
pool_sources = files('frame.c', 'frame_allocator.c', 'io.c', 'note.c', 'pool.c', 'sqlite.c',
                     'tag.c', 'view.c')
# The page cache needs SQLite's types, and none of its code.
meson.get_compiler('c').has_header('sqlite3.h', required: true)

install_headers('../include/mtectl/granule.h', '../include/mtectl/pool.h',
  '../include/mtectl/sqlite.h', '../include/mtectl/tag.h', '../include/mtectl/view.h',
  subdir: 'mtectl')
install_data('../examples/btree.c', install_dir: get_option('datadir') / 'doc/mtectl/examples')
