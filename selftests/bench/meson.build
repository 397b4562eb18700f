# SPDX-License-Identifier: GPL-2.0-or-later
executable('workload', 'workload.c', kwargs: test_program, install_dir: selftests_dir)
executable('bench-mode', 'mode.c', dependencies: libmtectl_dep, install: true,
           install_dir: selftests_dir)
install_subdir('.', install_dir: selftests_dir / 'bench', strip_directory: true,
               exclude_files: ['meson.build', 'mode.c', 'run', 'telemetry.native', 'workload.c'])
