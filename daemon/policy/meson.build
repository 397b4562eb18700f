# SPDX-License-Identifier: GPL-2.0-or-later
policy_sources = files(
  'config.c', 'config_values.c', 'policy.c')
