# SPDX-License-Identifier: GPL-2.0-or-later
enforce_sources = files(
  'active_policy.c', 'auto_attach.c', 'catch_up.c', 'change_log.c', 'enforce.c', 'holds.c',
  'outcomes.c', 'policy_manager.c', 'status.c')
