# SPDX-License-Identifier: GPL-2.0-or-later
add_languages('cpp', native: false)

# Bugs must survive the compiler, and every call must leave a frame.
test_program = {
  'c_args': ['-fno-builtin', '-fno-optimize-sibling-calls', '-mno-omit-leaf-frame-pointer',
             '-U_FORTIFY_SOURCE', '-Wno-use-after-free', '-DPROGRAMS="@0@"'.format(selftests_dir),
             '-fdebug-prefix-map=../../='],
  'include_directories': test_includes,
  'override_options': ['b_sanitize=none'],
  'install': true,
}

foreach name : ['addresses', 'bug', 'busy', 'detect', 'queries', 'self_tagged', 'spin', 'stall', 'thrift']
  executable(name, name + '.c', kwargs: test_program, install_dir: selftests_dir)
endforeach
executable('bug-static', 'bug.c', link_args: '-static', kwargs: test_program,
           install_dir: selftests_dir)
executable('bug-own-malloc', 'bug.c', 'own_malloc.c', export_dynamic: true, kwargs: test_program,
           install_dir: selftests_dir)
executable('own-new', 'own_new.cc', cpp_args: ['-Wno-sized-deallocation', '-Wno-mismatched-new-delete'],
           kwargs: test_program, install_dir: selftests_dir)

foreach name, source : {'own-malloc': 'own_malloc.c', 'plugin': 'plugin.cc', 'sync-mode': 'sync_mode.c'}
  shared_library(name, source, name_prefix: '', kwargs: test_program, install_dir: selftests_dir)
endforeach

# Redis's unit may execute only what is under /usr/lib.
shared_library('planted', 'planted.c', name_prefix: '', kwargs: test_program,
               install_dir: private_libdir)
install_data('../demo', install_dir: selftests_dir)

executable('make-events', 'make_events.c', kwargs: test_program, install_dir: selftests_dir)
executable('simultaneous', 'simultaneous.c', kwargs: test_program, install_dir: selftests_dir)
executable('unusual', 'unusual.c', kwargs: test_program, install_dir: selftests_dir)
executable('faulty', 'faulty.c', kwargs: test_program, install_dir: selftests_dir)

# As a distribution ships it: with signed return addresses, stripped, and its debug file apart.
ledger = executable('ledger', 'ledger.cc', cpp_args: ['-mbranch-protection=standard', '-g'],
                    kwargs: test_program, install_dir: selftests_dir)
objcopy = find_program('objcopy')
foreach name, option : {'ledger-stripped': '--strip-all', 'ledger.debug': '--only-keep-debug'}
  custom_target(input: ledger, output: name, command: [objcopy, option, '@INPUT@', '@OUTPUT@'],
                install: true, install_dir: selftests_dir)
endforeach
