# SPDX-License-Identifier: GPL-2.0-or-later
project('mtectl', 'c', version: '0.1.0', meson_version: '>= 1.3',
        default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=debugoptimized',
                          'localstatedir=/var'])

add_project_arguments('-D_GNU_SOURCE', '-Wno-unused-parameter', '-Wmissing-prototypes', '-Wshadow',
                      language: 'c')

private_libdir = get_option('prefix') / get_option('libdir') / 'mtectl'
state_directory = get_option('localstatedir') / 'lib/mtectl'
# Elsewhere only the command and libmtectl.so are built.
on_arm64 = host_machine.cpu_family() == 'aarch64'

subdir('libmtectl')
if on_arm64
  subdir('bpf')
endif
subdir('daemon')
subdir('packaging')
if get_option('selftests')
  subdir('selftests')
endif
