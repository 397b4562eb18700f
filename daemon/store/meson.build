# SPDX-License-Identifier: GPL-2.0-or-later
store_sources = files(
  'retention.c', 'store.c', 'store_add.c', 'store_query.c', 'store_sites.c')
