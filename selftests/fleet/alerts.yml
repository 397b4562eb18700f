# SPDX-License-Identifier: GPL-2.0-or-later
# For "promtool test rules".
rule_files: [../../packaging/mtectl.rules.yml]
tests:
  - interval: 1m
    input_series:
      - series: mtectl_bug_first_seen_timestamp_seconds{instance="a",bug="1-old",cause="double-free"}
        values: 0x130
      - series: mtectl_bug_first_seen_timestamp_seconds{instance="b",bug="1-old",cause="double-free"}
        values: _x120 7200x10
      - series: mtectl_bug_first_seen_timestamp_seconds{instance="b",bug="1-new",cause="double-free"}
        values: _x120 7200x10
      - series: mtectl_unprotected_processes{unit="db.service"}
        values: 0 1x10 0x120
      - series: mtectl_dropped_faults_total
        values: 0x5 3x120
      - series: mtectl_pending_faults
        values: 0x65 2x30 0x30
      - series: mtectl_policy_stale
        values: 0 1 0
    alert_rule_test:
      - alertname: MtectlNewBug
        eval_time: 125m
        exp_alerts:
          - exp_labels: { severity: warning, bug: 1-new, cause: double-free }
            exp_annotations: { summary: New memory bug 1-new (double-free) }
      - { alertname: MtectlUnitNotProtected, eval_time: 3m, exp_alerts: [] }
      - alertname: MtectlUnitNotProtected
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: warning, unit: db.service }
            exp_annotations: { summary: db.service should be protected and is not }
      - alertname: MtectlFaultsDropped
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: Faults are not being stored }
      - { alertname: MtectlFaultsDropped, eval_time: 75m, exp_alerts: [] }
      - alertname: MtectlFaultsDropped
        eval_time: 85m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: Faults are not being stored }
      - alertname: MtectlPolicyRefused
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: The configuration was refused; run mtectl check-config }
