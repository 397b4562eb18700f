# SPDX-License-Identifier: GPL-2.0-or-later
pools_dir = selftests_dir / 'pools'

# Reports are to name its functions, so none may end in a tail call.
shared_module('probe', 'allocators.c', 'probe.c', name_prefix: '', c_args: '-fno-optimize-sibling-calls',
              kwargs: load_program, install_dir: pools_dir)
install_data('lib.sh', 'mariadb-tests.txt', install_dir: pools_dir)
