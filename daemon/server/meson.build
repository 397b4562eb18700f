# SPDX-License-Identifier: GPL-2.0-or-later
server_sources = files(
  'caller.c', 'clients.c', 'service.c')
