# SPDX-License-Identifier: MIT
libmtectl_public = include_directories('include')
libmtectl_map = files('libmtectl.map')

subdir('pool')

libmtectl = shared_library('mtectl', 'mode.c', pool_sources,
  include_directories: [libmtectl_public, include_directories('../module')],
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'libmtectl.map',
  link_depends: libmtectl_map,
  version: meson.project_version(),
  install: true)
libmtectl_dep = declare_dependency(link_with: libmtectl, include_directories: libmtectl_public)

install_headers('include/mtectl/mode.h', subdir: 'mtectl')
import('pkgconfig').generate(libmtectl, name: 'mtectl',
  description: 'Arm memory tagging for servers')

# The daemon examines a process with the same code as the heap does.
examining_sources = files('heap/bundled.c', 'heap/components.c', 'heap/elf_view.c', 'heap/lockfree.c',
                          'heap/optional.c', 'heap/veneer.c')
