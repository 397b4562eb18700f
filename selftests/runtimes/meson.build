# SPDX-License-Identifier: GPL-2.0-or-later
runtimes_dir = selftests_dir / 'runtimes'

# Without symbols, as a distribution would ship it.
executable('lockfree', 'lockfree.cc', link_args: '-s', kwargs: load_program, install_dir: runtimes_dir)
executable('lockfree-unoptimised', 'lockfree.cc', cpp_args: '-O0', kwargs: load_program,
           install_dir: runtimes_dir)
executable('loader', 'loader.c', kwargs: load_program, install_dir: runtimes_dir)
executable('regex', 'regex.c', dependencies: dependency('libpcre2-8'), kwargs: load_program,
           install_dir: runtimes_dir)
shared_library('regex', 'regex.c', name_prefix: '', dependencies: dependency('libpcre2-8'),
               kwargs: load_program, install_dir: runtimes_dir)
install_data('lib.sh', 'ctypes_free.py', 'extension.py', 'script.js', 'script.lua', 'script.py',
             install_dir: runtimes_dir)
shared_library('pooled', 'pooled.c', name_prefix: '', dependencies: libmtectl_dep, kwargs: load_program,
               install_dir: runtimes_dir)

sqlite = dependency('sqlite3')
executable('statement', 'statement.c', dependencies: sqlite, kwargs: load_program, install_dir: runtimes_dir)
# With SQLite built in and stripped, and only its interface exported.
executable('statement-built-in', 'statement.c', kwargs: load_program, install_dir: runtimes_dir,
           link_args: ['-s', '-l:libsqlite3.a', '-lm', '-Wl,--export-dynamic-symbol=sqlite3_*'])
shared_module('cache_bug', 'cache_bug.c', name_prefix: '', kwargs: load_program, install_dir: runtimes_dir)
subdir('abi')
shared_library('mtectl-heap-earlier', attached_sources, earlier_layout,
               include_directories: heap_includes, kwargs: attached_target, install_dir: runtimes_dir)
