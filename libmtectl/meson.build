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

# The daemon and the command know the adapters by the same code as the preloaded heap does.
adapter_sources = files(
  'adapters/apr.c', 'adapters/boost_lockfree.c', 'adapters/bundled_jemalloc.c',
  'adapters/cpython.c', 'adapters/cxx_runtime.c', 'adapters/glibc.c', 'adapters/go.c',
  'adapters/jemalloc.c', 'adapters/jvm.c', 'adapters/luajit.c', 'adapters/mariadb.c',
  'adapters/memcached.c', 'adapters/mysql.c', 'adapters/nginx.c', 'adapters/pcre2.c',
  'adapters/postgresql.c', 'adapters/sanitizers.c', 'adapters/spidermonkey.c',
  'adapters/sqlite.c', 'adapters/tcmalloc.c')
inspect_sources = files(
  'adapters/table.c', 'inspect/adapter.c', 'inspect/elf_view.c', 'inspect/planner.c',
  'inspect/shape.c', 'inspect/veneer.c')
if not on_arm64
  subdir_done()
endif

subdir('heap')
heap_sources += adapter_sources + files(
  'adapters/pools.c', 'adapters/postgresql_hooks.c', 'heap/call_site.c', 'heap/object_arena.c',
  'hooks/addresses.c', 'hooks/cxx.c', 'hooks/entry.c', 'hooks/jemalloc.c', 'hooks/jemalloc_ctl.c',
  'hooks/loads.c', 'hooks/madvise.c', 'hooks/malloc.c', 'hooks/threads.c', 'hooks/userfaultfd.c',
  'rt/lock.c', 'rt/os.c')
preloaded_sources = heap_sources + inspect_sources + files('heap/thread_tls.c',
  'preload/examine.c', 'preload/fallbacks.c', 'preload/next.c', 'preload/preload.c')
attached_sources = heap_sources + files('heap/thread_table.c', 'rt/libc_subset.c', 'attached.c')

# The attached heap has no libc to call, not even for copies or the stack protector.
# Scheduling before register allocation only adds moves to the fast paths.
heap_args = ['-DIN_HEAP', '-O2', '-fno-builtin', '-fno-tree-loop-distribute-patterns',
             '-fno-stack-protector', '-fno-omit-frame-pointer', '-momit-leaf-frame-pointer',
             '-fno-schedule-insns', '-U_FORTIFY_SOURCE', '-ftls-model=initial-exec']
# The entry point tells the daemon where the header is.
heap_link_args = ['-Wl,-e,heap_header', '-Wl,-z,now', '-Wl,-z,nodelete']
heap_includes = include_directories('.', 'include', '../module')
heap_target = {'gnu_symbol_visibility': 'hidden', 'override_options': ['b_sanitize=none']}

# Cloning gives the exports slow paths of their own, which need not be handed preload_next.
preloaded_args = ['-DHEAP_ATTACHED=0', '-fipa-cp-clone', '--param=ipa-cp-eval-threshold=1']
heap_library = shared_library('mtectl-heap', preloaded_sources,
  c_args: heap_args + preloaded_args, link_args: heap_link_args,
  include_directories: heap_includes, kwargs: heap_target, install: true)

# Of each adapter it keeps the hooks. What recognises a library is unused, and so is dropped.
attached_target = heap_target + {
  'c_args': heap_args + ['-DHEAP_ATTACHED=1', '-mbranch-protection=none', '-march=armv8.1-a',
                         '-ffunction-sections', '-fdata-sections'],
  'link_args': heap_link_args + ['-nostdlib', '-Wl,-Bsymbolic', '-Wl,-z,norelro', '-Wl,--gc-sections',
                                 '-Wl,-z,max-page-size=65536'],
  'install': true,
}
shared_library('mtectl-heap-attached', attached_sources, include_directories: heap_includes,
  kwargs: attached_target, install_dir: private_libdir)
