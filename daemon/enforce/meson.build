# SPDX-License-Identifier: GPL-2.0-or-later
enforce_sources = files(
  'active_policy.c', 'auto_attach.c', 'change_log.c', 'enforce.c',
  'policy_manager.c', 'status.c')
