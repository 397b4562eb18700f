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
install_data('completion/mtectl.bash', rename: 'mtectl',
             install_dir: get_option('datadir') / 'bash-completion/completions')
# Debian's zsh searches site-functions only under /usr/local.
zsh_directory = get_option('prefix') == '/usr' ? 'vendor-completions' : 'site-functions'
install_data('completion/_mtectl', install_dir: get_option('datadir') / 'zsh' / zsh_directory)
subdir('man')
