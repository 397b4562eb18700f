# SPDX-License-Identifier: GPL-2.0-or-later
if on_arm64
  unit_directory = get_option('prefix') / 'lib/systemd/system'
  install_data('mtectld.socket', 'mtectl-probes.service', install_dir: unit_directory)
  install_data('mtectl.catalog', install_dir: get_option('prefix') / 'lib/systemd/catalog')
  directories = {}
  foreach name : ['bindir', 'libexecdir', 'sbindir']
    directories += {name: get_option('prefix') / get_option(name)}
  endforeach
  foreach unit : ['mtectld.service', 'mtectl-upgrade.service']
    configure_file(input: unit + '.in', output: unit, configuration: directories,
                   install_dir: unit_directory)
  endforeach
  install_data('mtectl-generator', install_mode: 'rwxr-xr-x',
               install_dir: get_option('prefix') / 'lib/systemd/system-generators')
  install_data('remove-drop-ins', install_mode: 'rwxr-xr-x',
               install_dir: get_option('libexecdir') / 'mtectl')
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
