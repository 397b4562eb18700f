# SPDX-License-Identifier: GPL-2.0-or-later
from_daemon = []
foreach name : ['cli/listing', 'cli/render', 'fault/diagnose', 'fault/diagnose_heap',
                'fault/diagnose_pool', 'fault/objects',
                'process/maps',
                'process/process', 'attach/remote_heap', 'process/target']
  from_daemon += files('../../daemon/' + name + '.c')
endforeach

executable('fuzz', 'fuzz.c', 'fuzz_config.c', 'fuzz_elf.c', 'fuzz_heap.c', 'fuzz_import.c',
  'fuzz_veneer.c', 'mutate.c', from_daemon,
  build_by_default: false, include_directories: test_includes, dependencies: [shared, dependency('smartcols')])
