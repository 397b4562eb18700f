# SPDX-License-Identifier: GPL-2.0-or-later
scdoc = find_program('scdoc')
man3 = get_option('mandir') / 'man3'

# Each page, and the other functions that it describes.
library_pages = {
  'mode': ['mode_backend', 'mode_backend_describe', 'mode_get', 'mode_set', 'mode_set_once',
           'mode_supported'],
  'pool': ['pool_claim', 'pool_evict', 'pool_features', 'pool_file', 'pool_frame_of', 'pool_free',
           'pool_load', 'pool_new', 'pool_pointer', 'pool_release', 'pool_seal', 'pool_write'],
  'sqlite': ['sqlite_install', 'sqlite_methods'],
  'tag': ['release', 'retag', 'tag_zero', 'tags_enable', 'tags_map', 'tags_unmap', 'untag'],
  'view': ['view_close', 'view_open'],
}

foreach name, functions : library_pages
  page = 'mtectl_@0@.3'.format(name)
  custom_target(input: page + '.scd', output: page, command: scdoc, feed: true, capture: true,
                install: true, install_dir: man3)
  foreach function : functions
    install_symlink('mtectl_@0@.3'.format(function), pointing_to: page, install_dir: man3)
  endforeach
endforeach

pages = {'mtectl.1': 'man1'}
if on_arm64
  pages += {'mtectld.conf.5': 'man5', 'mtectld.8': 'man8'}
endif
foreach page, section : pages
  custom_target(input: page + '.scd', output: page, command: scdoc, feed: true, capture: true,
                install: true, install_dir: get_option('mandir') / section)
endforeach
