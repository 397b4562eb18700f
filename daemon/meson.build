# SPDX-License-Identifier: GPL-2.0-or-later
cc = meson.get_compiler('c')
libsystemd = dependency('libsystemd', version: '>= 257')
libelf = dependency('libelf')

daemon_settings = declare_dependency(
  include_directories: include_directories('.', '../bpf', '../module', '../libmtectl',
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

# What the command needs too. It builds on any architecture.
shared_libraries = [daemon_settings, dependency('libdw'), dependency('sqlite3'),
                    cc.find_library('iberty')]
shared = declare_dependency(dependencies: shared_libraries, link_with: static_library('shared',
  'config.c', 'config_values.c', 'elf_file.c', 'fault_text.c', 'fingerprint.c', 'host.c',
  'policy.c', 'replace_file.c', 'setting.c', 'source_lines.c', 'store.c', 'store_add.c',
  'store_query.c', 'store_sql.c', 'text.c', 'timestamp.c',
  dependencies: shared_libraries))

executable('mtectl',
  'cli/client.c', 'cli/configure.c', 'cli/doctor.c', 'cli/faults.c', 'cli/import.c',
  'cli/improve.c', 'cli/listing.c', 'cli/mtectl.c', 'cli/page.c', 'cli/processes.c', 'cli/render.c',
  'cli/run.c', 'cli/source.c',
  dependencies: [shared, libmtectl_dep, dependency('smartcols')], install: true)

if not on_arm64
  subdir_done()
endif

syscall_names = custom_target(output: 'syscall_names.h', capture: true,
  command: [find_program('list-syscalls'), cc.cmd_array()])

daemon_libraries = [shared, dependency('libbpf', version: '>= 1.5'), dependency('libnl-genl-3.0'),
                    dependency('libmicrohttpd')]

daemon = declare_dependency(dependencies: daemon_libraries, link_with: static_library('daemon',
  'admission.c', 'arrivals.c', 'attach.c', 'caller.c', 'capture.c', 'claim.c', 'clients.c',
  'coverage.c', 'cpu.c', 'daemon.c', 'diagnose.c', 'diagnose_pool.c', 'drop_in.c', 'enforce.c',
  'errand.c', 'examine.c', 'heap_image.c', 'intake.c', 'interface.c', 'journal.c', 'manager.c',
  'maps.c', 'metrics.c', 'metrics_server.c', 'module.c', 'process.c', 'process_list.c', 'protect.c',
  'protection.c', 'record_names.c', 'recorder.c', 'remote_heap.c', 'repeats.c', 'report.c',
  'report_stacks.c', 'retention.c', 'sandbox.c', 'seccomp.c', 'service.c', 'status.c', 'steward.c',
  'store_sites.c', 'survey.c', 'symboliser.c', 'symbols.c', 'syscall_name.c', 'target.c',
  'unit_filter.c', 'visit.c', 'waiters.c', 'worker.c',
  bpf_skeletons, examining_sources, syscall_names,
  dependencies: daemon_libraries))

executable('mtectld', 'mtectld.c', dependencies: daemon, install: true,
           install_dir: get_option('sbindir'))
