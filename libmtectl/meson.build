# SPDX-License-Identifier: MIT
libmtectl_public = include_directories('include')
libmtectl_map = files('libmtectl.map')

subdir('pool')

libmtectl = shared_library('mtectl', 'mode.c', pool_sources,
  include_directories: [libmtectl_public, include_directories('.', '../module')],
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
inspect_sources = files('adapters/bundled_jemalloc.c', 'adapters/components.c', 'inspect/elf_view.c',
                        'adapters/boost_lockfree.c', 'inspect/optional.c', 'inspect/veneer.c')
if not on_arm64
  subdir_done()
endif

subdir('heap')
block_entries = files('hooks/jemalloc.c', 'hooks/libc.c')
heap_sources += block_entries + inspect_sources + files('hooks/entry.c', 'hooks/cxx.c', 'hooks/madvise.c',
  'adapters/pcre2.c', 'preload/examine.c', 'preload/patch.c', 'rt/os.c')

heap_includes = include_directories('.', 'include', '../module')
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
  'preload/objects.c', 'preload/preload.c', 'preload/fallbacks.c', 'heap/thread_tls.c',
  link_whole: static_library('preloaded-bundled', block_entries, 'hooks/bundled.c',
                             c_args: preloaded_args + ['-DHEAP_BUNDLED'], kwargs: heap_target),
  c_args: preloaded_args, link_args: heap_link_args, kwargs: heap_target, install: true)

attached_args = heap_args + ['-DHEAP_ATTACHED=1', '-mbranch-protection=none', '-march=armv8.1-a']
shared_library('mtectl-heap-attached', heap_sources,
  'hooks/threads.c', 'rt/libc_subset.c', 'hooks/loads.c', 'heap/thread_table.c',
  link_whole: static_library('attached-bundled', block_entries, 'hooks/bundled.c',
                             c_args: attached_args + ['-DHEAP_BUNDLED'], kwargs: heap_target),
  c_args: attached_args,
  link_args: heap_link_args + ['-nostdlib', '-Wl,-Bsymbolic', '-Wl,-z,norelro',
                               '-Wl,-z,max-page-size=65536'],
  kwargs: heap_target, install: true, install_dir: private_libdir)
