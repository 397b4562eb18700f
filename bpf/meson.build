# SPDX-License-Identifier: GPL-2.0-only
clang = find_program('clang', native: true)
bpftool = find_program('bpftool', '/usr/sbin/bpftool', native: true)

bpf_args = ['--target=bpf', '-mcpu=v3', '-std=gnu17', '-O2', '-g', '-Wall', '-Wextra', '-Wno-unused-parameter',
            '-D__aarch64__', '-I', meson.project_source_root() / 'module',
            '-idirafter', '/usr/include/aarch64-linux-gnu']
if get_option('werror')
  bpf_args += '-Werror'
endif

bpf_skeletons = []
foreach name : ['faults', 'filters', 'holds', 'process_events']
  object = custom_target(input: name + '.bpf.c', output: name + '.bpf.o', depfile: name + '.bpf.d',
    command: [clang, bpf_args, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
  bpf_skeletons += custom_target(input: object, output: name + '.skel.h', capture: true,
    command: [bpftool, 'gen', 'skeleton', '@INPUT@'])
endforeach
