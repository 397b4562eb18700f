# SPDX-License-Identifier: GPL-2.0-or-later
api_sources = files(
  'fault_text.c', 'fingerprint.c', 'interface.c', 'setting.c')
