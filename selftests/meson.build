# SPDX-License-Identifier: GPL-2.0-or-later
selftests_dir = get_option('prefix') / 'libexec/mtectl/selftests'
test_includes = include_directories('programs', '../libmtectl', '../libmtectl/include', '../module')

subdir('fuzz')
if not on_arm64
  subdir_done()
endif

subdir('programs')
subdir('hostile')
subdir('mode')
subdir('pool')
subdir('units')
subdir('arena')
subdir('bench')
subdir('servers')
subdir('runtimes')
subdir('pools')
install_subdir('scenarios', install_dir: selftests_dir)
