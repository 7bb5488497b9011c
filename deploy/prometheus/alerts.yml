# Alert rules for stations that Prometheus scrapes as the job "andon", and for hubs as "andon-hub".
# docs/runbook.md says what to do.
groups:
  - name: andon-station
    rules:
      - alert: AndonStationDown
        expr: up{job="andon"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} does not answer'
          runbook: 'docs/runbook.md#the-station-is-down'
      - alert: AndonCameraDown
        expr: andon_camera_up == 0 and on (instance, camera) andon_rule_blind
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: 'Camera {{ $labels.camera }} delivers no frames'
          runbook: 'docs/runbook.md#a-camera-is-down'
      - alert: AndonCameraBlind
        expr: andon_rule_blind == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: 'Camera {{ $labels.camera }} is blind or frozen'
          runbook: 'docs/runbook.md#blind'
      - alert: AndonDrift
        expr: andon_finding{cause!="policy_stale"} == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: 'Camera {{ $labels.camera }}: {{ $labels.cause }}'
          runbook: 'docs/runbook.md#{{ $labels.cause }}'
      - alert: AndonThresholdsStale
        expr: andon_finding{cause="policy_stale"} == 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: 'The thresholds of {{ $labels.rule }} are due for a check'
          runbook: 'docs/runbook.md#policy_stale'
      - alert: AndonInspectionsFail
        expr: sum without (verdict) (rate(andon_inspections_total{verdict="error"}[10m])) / sum without (verdict) (rate(andon_inspections_total[10m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'Rule {{ $labels.rule }} cannot inspect over 5 % of its parts'
          runbook: 'docs/runbook.md#inspections-fail'
      - alert: AndonPartsMissed
        expr: increase(andon_camera_missed_parts_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'Parts pass camera {{ $labels.camera }} uninspected'
          runbook: 'docs/runbook.md#parts-are-missed'
      - alert: AndonNoInspections
        expr: sum without (verdict) (increase(andon_inspections_total[15m])) == 0 and sum without (verdict) (increase(andon_inspections_total[12h])) > 20
        labels: {severity: info}
        annotations:
          summary: 'Rule {{ $labels.rule }} has seen no part for 15 minutes'
          runbook: 'docs/runbook.md#no-parts-are-seen'
      - alert: AndonLinkDown
        expr: andon_link_connected == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} cannot reach its broker'
          runbook: 'docs/runbook.md#records-do-not-leave'
      - alert: AndonNoAcks
        expr: andon_link_missing_acks == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'No centre acknowledges the records of {{ $labels.instance }}'
          runbook: 'docs/runbook.md#records-do-not-leave'
      - alert: AndonOutboxFilling
        expr: andon_outbox_bytes / andon_outbox_quota_bytes > 0.8 and andon_link_connected
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'The outbox of {{ $labels.instance }} is over 80 % full'
          runbook: 'docs/runbook.md#records-do-not-leave'
      - alert: AndonRecordsLost
        expr: increase(andon_outbox_lost_total[15m]) > 0 and andon_link_connected
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} is dropping records'
          runbook: 'docs/runbook.md#records-do-not-leave'
      - alert: AndonPolicyRefused
        expr: andon_policy_refused == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} refused the last policy'
          runbook: 'docs/runbook.md#a-policy-or-config-is-refused'
      - alert: AndonReloadFailed
        expr: andon_config_reload_ok == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} runs on an older config than its file'
          runbook: 'docs/runbook.md#a-policy-or-config-is-refused'
  - name: andon-hub
    rules:
      - alert: AndonHubDown
        expr: up{job="andon-hub"} == 0 or andon_hub_broker_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'The hub {{ $labels.instance }} stores no records'
          runbook: 'docs/runbook.md#the-hub-is-down'
      - alert: AndonStationOffline
        expr: max by (station) (andon_hub_station_online) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'The hub does not hear from station {{ $labels.station }}'
          runbook: 'docs/runbook.md#records-do-not-leave'
