# SPDX-License-Identifier: GPL-2.0-or-later
scdoc = find_program('scdoc')
man3 = get_option('mandir') / 'man3'

# Each page, and the other functions that it describes.
library_pages = {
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

foreach page, section : {'mtectl.1': 'man1', 'mtectld.8': 'man8'}
  custom_target(input: page + '.scd', output: page, command: scdoc, feed: true, capture: true,
                install: true, install_dir: get_option('mandir') / section)
endforeach
