# SPDX-License-Identifier: GPL-2.0-or-later
cc = meson.get_compiler('c')
libsystemd = dependency('libsystemd', version: '>= 257')
libelf = dependency('libelf')

daemon_settings = declare_dependency(
  include_directories: include_directories('.', '..', '../module', '../libmtectl',
                                           '../libmtectl/include'),
  compile_args: [
    '-DVERSION="@0@"'.format(meson.project_version()),
    '-DLIBDIR="@0@"'.format(get_option('prefix') / get_option('libdir')),
    '-DPRIVATE_LIBDIR="@0@"'.format(private_libdir),
    '-DSTATE_DIRECTORY="@0@"'.format(state_directory),
    # Messages are cut to fit on purpose.
    '-Wno-format-truncation',
  ],
  dependencies: [libsystemd, libelf])

foreach folder : ['base', 'api', 'policy', 'store', 'elf', 'process', 'kernel', 'attach', 'enforce',
                  'fault', 'export', 'server', 'cli']
  subdir(folder)
endforeach

# What the command needs too. It builds on any architecture.
shared_libraries = [daemon_settings, dependency('libdw'), dependency('sqlite3'), cc.find_library('iberty')]
shared = declare_dependency(dependencies: shared_libraries, link_with: static_library('shared',
  base_sources, api_sources, policy_sources, store_sources, elf_sources, inspect_sources, adapter_sources,
  dependencies: shared_libraries))

executable('mtectl', cli_sources, dependencies: [shared, libmtectl_dep, dependency('smartcols')],
           install: true)

if not on_arm64
  subdir_done()
endif

daemon_libraries = [shared, dependency('libbpf', version: '>= 1.5'), dependency('libnl-genl-3.0'),
                    dependency('libmicrohttpd'), dependency('libseccomp')]

daemon = declare_dependency(dependencies: daemon_libraries, link_with: static_library('daemon',
  process_sources, kernel_sources, attach_sources, enforce_sources, fault_sources, export_sources,
  server_sources, bpf_skeletons,
  dependencies: daemon_libraries))

executable('mtectld', 'mtectld.c', dependencies: daemon, install: true,
           install_dir: get_option('sbindir'))
