# SPDX-License-Identifier: GPL-2.0-or-later
check = dependency('check')
units_main = declare_dependency(sources: files('main.c'), include_directories: '.', dependencies: check)

executable('daemon-units', 'module.c', 'module_fuzz.c', 'module_inject.c',
  'module_versions.c', 'parsing.c', 'policy.c', 'seccomp.c',
  'veneer.c', 'worker.c',
  include_directories: test_includes, implicit_include_directories: false,
  dependencies: [daemon, units_main], install: true, install_dir: selftests_dir)

# The module has one listener, so mtectld must be stopped for these.
executable('event-units', 'process_events.c', c_args: '-DPROGRAMS="@0@"'.format(selftests_dir),
  include_directories: test_includes, implicit_include_directories: false,
  dependencies: [daemon, units_main], install: true, install_dir: selftests_dir)

# These bring their own enforce.c.
executable('hold-units', 'holds.c',
  include_directories: test_includes, implicit_include_directories: false,
  dependencies: [daemon, units_main], install: true, install_dir: selftests_dir)

executable('heap-units', 'heap_interface.c', 'heap_jemalloc.c', 'heap_model.c', 'heap_scale.c',
  'heap_stacks.c', dependencies: units_main, kwargs: test_program,
  install_dir: selftests_dir)
