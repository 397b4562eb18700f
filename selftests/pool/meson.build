# SPDX-License-Identifier: GPL-2.0-or-later
executable('pool-tests', 'cache.c', 'device.c', 'files.c', 'frames.c', 'helpers.c', 'test.c',
  'views.c',
  c_args: '-Wno-missing-field-initializers', include_directories: test_includes,
  dependencies: libmtectl_dep, install: true, install_dir: selftests_dir)
executable('pool-orders', 'orders.c', include_directories: test_includes,
  dependencies: [libmtectl_dep, dependency('sqlite3')], install: true, install_dir: selftests_dir)
executable('pool-bug', 'bug.c', dependencies: libmtectl_dep, kwargs: test_program,
  install_dir: selftests_dir)
executable('pool-btree', '../../libmtectl/examples/btree.c', dependencies: libmtectl_dep,
  kwargs: test_program, install_dir: selftests_dir)
executable('pool-headers', 'headers.cc', cpp_args: '-Wpedantic', override_options: 'cpp_std=c++11',
  dependencies: libmtectl_dep, install: true, install_dir: selftests_dir)

executable('bench-pool', '../bench/pool.c', include_directories: test_includes,
  dependencies: libmtectl_dep, install: true, install_dir: selftests_dir)
install_data('../bench/pool.sh', install_dir: selftests_dir / 'bench')
install_data('lib.sh', rename: 'pool-lib.sh', install_dir: selftests_dir)
