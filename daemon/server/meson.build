# SPDX-License-Identifier: GPL-2.0-or-later
server_sources = files(
  'caller.c', 'clients.c', 'process_list.c', 'service.c', 'waiters.c')
