# SPDX-License-Identifier: MIT
block_entries = files('entry_jemalloc.c', 'entry_libc.c')
heap_sources = block_entries + examining_sources + files(
  'arena.c', 'block.c', 'cache.c', 'control.c', 'entry.c', 'entry_cxx.c', 'entry_madvise.c',
  'entry_pcre2.c', 'error.c', 'examine.c', 'extent.c', 'fork.c', 'guard.c', 'large.c', 'os.c',
  'patch.c', 'quarantine.c', 'region.c', 'span.c', 'stack.c', 'trap.c')

heap_includes = include_directories('../include', '../../module')
# The attached heap has no libc to call, not even for copies or the stack protector.
# Scheduling before register allocation only adds moves to the fast paths.
heap_args = ['-O2', '-fno-builtin', '-fno-tree-loop-distribute-patterns',
             '-fno-stack-protector', '-fno-omit-frame-pointer', '-momit-leaf-frame-pointer',
             '-fno-schedule-insns', '-U_FORTIFY_SOURCE', '-ftls-model=initial-exec']
# The entry point tells the daemon where the control block is.
heap_link_args = ['-Wl,-e,control_block', '-Wl,-z,now', '-Wl,-z,nodelete']

heap_target = {'include_directories': heap_includes, 'gnu_symbol_visibility': 'hidden',
               'override_options': ['b_sanitize=none']}

preloaded_args = heap_args + ['-DHEAP_ATTACHED=0']
heap_library = shared_library('mtectl-heap', heap_sources,
  'objects.c', 'preload.c', 'stand_in.c', 'thread_tls.c',
  link_whole: static_library('preloaded-bundled', block_entries, 'entry_bundled.c',
                             c_args: preloaded_args + ['-DHEAP_BUNDLED'], kwargs: heap_target),
  c_args: preloaded_args, link_args: heap_link_args, kwargs: heap_target, install: true)

attached_args = heap_args + ['-DHEAP_ATTACHED=1', '-mbranch-protection=none', '-march=armv8.1-a']
shared_library('mtectl-heap-attached', heap_sources,
  'attached.c', 'attached_libc.c', 'loads.c', 'thread_table.c',
  link_whole: static_library('attached-bundled', block_entries, 'entry_bundled.c',
                             c_args: attached_args + ['-DHEAP_BUNDLED'], kwargs: heap_target),
  c_args: attached_args,
  link_args: heap_link_args + ['-nostdlib', '-Wl,-Bsymbolic', '-Wl,-z,norelro',
                               '-Wl,-z,max-page-size=65536'],
  kwargs: heap_target, install: true, install_dir: private_libdir)
