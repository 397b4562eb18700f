# SPDX-License-Identifier: GPL-2.0-or-later
# Prometheus alerts for mtectld. List this file under rule_files.
groups:
  - name: mtectl
    rules:
      # A bug is new if no host saw it more than an hour ago.
      - alert: MtectlNewBug
        expr: time() - min by (bug, cause) (mtectl_bug_first_seen_timestamp_seconds) < 3600
        labels:
          severity: warning
        annotations:
          summary: "New memory bug {{ $labels.bug }} ({{ $labels.cause }})"

      - alert: MtectlUnitNotProtected
        expr: mtectl_unprotected_processes > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.unit }} should be protected and is not"

      - alert: MtectlFaultsDropped
        expr: >-
          increase(mtectl_dropped_faults_total[15m]) > 0 or
          (min_over_time(mtectl_pending_faults[15m]) > 0 and mtectl_pending_faults offset 15m > 0)
        labels:
          severity: warning
        annotations:
          summary: "Faults are not being stored"

      - alert: MtectlPolicyRefused
        expr: mtectl_policy_stale > 0
        labels:
          severity: warning
        annotations:
          summary: "The configuration was refused; run mtectl check-config"
