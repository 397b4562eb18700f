# SPDX-License-Identifier: GPL-2.0-or-later
# The preloaded heap, and functions that call its arena as an adapter's hooks do.
arena_heap = shared_library('mtectl-heap-arena', 'region_allocator.c',
  objects: heap_library.extract_all_objects(recursive: false),
  c_args: heap_args + preloaded_args, link_args: heap_link_args,
  include_directories: heap_includes, kwargs: heap_target, install: true, install_dir: selftests_dir)

executable('arena-units', 'model.c', dependencies: units_main, link_with: arena_heap,
  kwargs: test_program, install_dir: selftests_dir, install_rpath: selftests_dir)
executable('arena-bug', 'bug.c', link_with: arena_heap, kwargs: test_program,
  install_dir: selftests_dir, install_rpath: selftests_dir)
