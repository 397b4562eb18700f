# SPDX-License-Identifier: GPL-2.0-or-later
load_program = {'include_directories': test_includes, 'override_options': ['b_sanitize=none'], 'install': true}

foreach name : ['count_tags', 'peak_memory', 'ycsb']
  executable(name, name + '.c', kwargs: load_program, install_dir: selftests_dir)
endforeach

servers_dir = selftests_dir / 'servers'
executable('containers', 'containers.cc', kwargs: load_program, install_dir: servers_dir)
executable('duckdb', 'duckdb.c', kwargs: load_program, install_dir: servers_dir)
executable('leveldb', 'keyvalue.c', dependencies: cc.find_library('leveldb'), kwargs: load_program,
           install_dir: servers_dir)
executable('rocksdb', 'keyvalue.c', c_args: '-DROCKSDB', dependencies: cc.find_library('rocksdb'),
           kwargs: load_program, install_dir: servers_dir)
shared_module('postgresql-bugs', 'postgresql_bugs.c', name_prefix: '', kwargs: test_program,
              install_dir: servers_dir)

install_data(
  'apache.sh', 'nginx-modules.sh', 'compare.sh', 'containers.sh',
  'duckdb.sh', 'duckdb.sql', 'ladybugdb.js', 'ladybugdb.sh', 'leveldb.sh', 'lib.sh',
  'mariadb.sh', 'memcached.sh', 'mysql.sh', 'nginx.sh', 'postgresql.sh', 'postgresql-bugs.sh',
  'postgresql-olap.sh', 'postgresql-olap.sql', 'redis-upstream.sh', 'redis.sh', 'rocksdb.sh', 'sqlite-round.sql', 'sqlite-schema.sql', 'sqlite.sh',
  install_dir: servers_dir)
