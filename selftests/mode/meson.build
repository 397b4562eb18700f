# SPDX-License-Identifier: GPL-2.0-or-later
foreach name : ['api', 'storm']
  executable('mode-' + name, name + '.c', 'observe.c', include_directories: test_includes,
             dependencies: libmtectl_dep, install: true, install_dir: selftests_dir)
endforeach
install_data('kselftests-guest', install_dir: selftests_dir)
