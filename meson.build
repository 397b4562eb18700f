# SPDX-License-Identifier: GPL-2.0-or-later
project('mtectl', 'c', version: '0.1.0', meson_version: '>= 1.3',
        default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=debugoptimized'])
install_data('README.md', install_dir: get_option('datadir') / 'doc/mtectl')
