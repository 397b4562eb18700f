# SPDX-License-Identifier: GPL-2.0-or-later
executable('hostile', 'hostile.c', 'stuck_file.c', dependencies: daemon, kwargs: test_program,
           install_dir: selftests_dir)
executable('crowd', 'crowd.c', kwargs: test_program, install_dir: selftests_dir)
