# SPDX-License-Identifier: GPL-2.0-or-later
if on_arm64
  unit_directory = get_option('prefix') / 'lib/systemd/system'
  install_data('mtectld.socket', 'mtectl-probes.service', install_dir: unit_directory)
  install_data('mtectl.catalog', install_dir: get_option('prefix') / 'lib/systemd/catalog')
  configure_file(input: 'mtectld.service.in', output: 'mtectld.service', install_dir: unit_directory,
                 configuration: {'sbindir': get_option('prefix') / get_option('sbindir'),
                                 'bindir': get_option('prefix') / get_option('bindir')})
  install_data('mtectld.conf', install_dir: '/etc/mtectl')
  install_emptydir('/etc/mtectl/mtectld.conf.d')
  install_data('mtectl.rules.yml', install_dir: get_option('datadir') / 'mtectl')
endif
subdir('man')
