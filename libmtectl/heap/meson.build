# SPDX-License-Identifier: MIT
heap_sources = files(
  'arena.c', 'block.c', 'cache.c', 'control.c', 'entry_cxx.c', 'entry_jemalloc.c', 'entry_libc.c',
  'entry_madvise.c', 'error.c', 'extent.c', 'fork.c', 'guard.c', 'large.c', 'os.c', 'region.c',
  'span.c', 'stack.c')

heap_includes = include_directories('../include', '../../module')
# The attached heap has no libc to call, not even for copies or the stack protector.
# Scheduling before register allocation only adds moves to the fast paths.
heap_args = ['-O2', '-fno-builtin', '-fno-tree-loop-distribute-patterns',
             '-fno-stack-protector', '-fno-omit-frame-pointer', '-momit-leaf-frame-pointer',
             '-fno-schedule-insns', '-U_FORTIFY_SOURCE', '-ftls-model=initial-exec']
# The entry point tells the daemon where the control block is.
heap_link_args = ['-Wl,-e,control_block', '-Wl,-z,now', '-Wl,-z,nodelete']

heap_library = shared_library('mtectl-heap', heap_sources, 'preload.c', 'stand_in.c', 'thread_tls.c',
  c_args: heap_args + ['-DHEAP_ATTACHED=0'], link_args: heap_link_args,
  include_directories: heap_includes, gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none'], install: true)

shared_library('mtectl-heap-attached', heap_sources, 'attached.c', 'thread_table.c',
  c_args: heap_args + ['-DHEAP_ATTACHED=1', '-mbranch-protection=none', '-march=armv8.1-a'],
  link_args: heap_link_args + ['-nostdlib', '-Wl,-z,norelro', '-Wl,-z,max-page-size=65536'],
  include_directories: heap_includes, gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none'], install: true, install_dir: private_libdir)
