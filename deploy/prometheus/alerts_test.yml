# promtool test rules alerts_test.yml
# Each alert is silent while all is well, and fires after its fault has begun in the tenth minute.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{instance="press-3:8470",job="andon"}', values: 1+0x9 0+0x60}
    alert_rule_test:
      - {alertname: AndonStationDown, eval_time: 9m}
      - alertname: AndonStationDown
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical, instance: 'press-3:8470', job: 'andon'}
            exp_annotations: {summary: 'press-3:8470 does not answer', runbook: 'docs/runbook.md#the-station-is-down'}
  - interval: 1m
    input_series:
      - {series: 'andon_camera_up{instance="press-3:8470",job="andon",camera="cam-07"}', values: 1+0x9 0+0x60}
      - {series: 'andon_rule_blind{instance="press-3:8470",job="andon",camera="cam-07",rule="crack"}', values: 0+0x70}
      - {series: 'andon_camera_up{instance="press-3:8470",job="andon",camera="unused"}', values: 0+0x70}
    alert_rule_test:
      - {alertname: AndonCameraDown, eval_time: 9m}
      - alertname: AndonCameraDown
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical, instance: 'press-3:8470', job: 'andon', camera: 'cam-07'}
            exp_annotations: {summary: 'Camera cam-07 delivers no frames', runbook: 'docs/runbook.md#a-camera-is-down'}
  - interval: 1m
    input_series:
      - {series: 'andon_rule_blind{instance="press-3:8470",job="andon",camera="cam-07",rule="crack"}', values: 0+0x9 1+0x60}
    alert_rule_test:
      - {alertname: AndonCameraBlind, eval_time: 9m}
      - alertname: AndonCameraBlind
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical, instance: 'press-3:8470', job: 'andon', camera: 'cam-07', rule: 'crack'}
            exp_annotations: {summary: 'Camera cam-07 is blind or frozen', runbook: 'docs/runbook.md#blind'}
  - interval: 1m
    input_series:
      - {series: 'andon_finding{instance="press-3:8470",job="andon",camera="cam-07",rule="crack",cause="out_of_focus"}', values: 0+0x9 1+0x60}
      - {series: 'andon_finding{instance="press-3:8470",job="andon",camera="cam-07",rule="crack",cause="policy_stale"}', values: 1+0x70}
    alert_rule_test:
      - {alertname: AndonDrift, eval_time: 9m}
      - alertname: AndonDrift
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: 'press-3:8470', job: 'andon', camera: 'cam-07', rule: 'crack', cause: 'out_of_focus'}
            exp_annotations: {summary: 'Camera cam-07: out_of_focus', runbook: 'docs/runbook.md#out_of_focus'}
  - interval: 1m
    input_series:
      - {series: 'andon_finding{instance="press-3:8470",job="andon",camera="cam-07",rule="crack",cause="policy_stale"}', values: 0+0x9 1+0x60}
    alert_rule_test:
      - {alertname: AndonThresholdsStale, eval_time: 9m}
      - alertname: AndonThresholdsStale
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: info, instance: 'press-3:8470', job: 'andon', camera: 'cam-07', rule: 'crack', cause: 'policy_stale'}
            exp_annotations: {summary: 'The thresholds of crack are due for a check', runbook: 'docs/runbook.md#policy_stale'}
  - interval: 1m
    input_series:
      - {series: 'andon_inspections_total{instance="press-3:8470",job="andon",camera="cam-07",rule="crack",verdict="error"}', values: 0+1x9 20+10x60}
      - {series: 'andon_inspections_total{instance="press-3:8470",job="andon",camera="cam-07",rule="crack",verdict="pass"}', values: 0+60x70}
    alert_rule_test:
      - {alertname: AndonInspectionsFail, eval_time: 9m}
      - alertname: AndonInspectionsFail
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical, instance: 'press-3:8470', job: 'andon', camera: 'cam-07', rule: 'crack'}
            exp_annotations: {summary: 'Rule crack cannot inspect over 5 % of its parts', runbook: 'docs/runbook.md#inspections-fail'}
  - interval: 1m
    input_series:
      - {series: 'andon_camera_missed_parts_total{instance="press-3:8470",job="andon",camera="cam-07"}', values: 3+0x9 4+1x60}
    alert_rule_test:
      - {alertname: AndonPartsMissed, eval_time: 9m}
      - alertname: AndonPartsMissed
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: 'press-3:8470', job: 'andon', camera: 'cam-07'}
            exp_annotations: {summary: 'Parts pass camera cam-07 uninspected', runbook: 'docs/runbook.md#parts-are-missed'}
  - interval: 1m
    input_series:
      - {series: 'andon_inspections_total{instance="press-3:8470",job="andon",camera="cam-07",rule="crack",verdict="pass"}', values: 0+3x9 27+0x300}
    alert_rule_test:
      - {alertname: AndonNoInspections, eval_time: 9m}
      - alertname: AndonNoInspections
        eval_time: 4h
        exp_alerts:
          - exp_labels: {severity: info, instance: 'press-3:8470', job: 'andon', camera: 'cam-07', rule: 'crack'}
            exp_annotations: {summary: 'Rule crack has seen no part for 15 minutes', runbook: 'docs/runbook.md#no-parts-are-seen'}
  - interval: 1m
    input_series:
      - {series: 'andon_link_connected{instance="press-3:8470",job="andon"}', values: 1+0x9 0+0x60}
    alert_rule_test:
      - {alertname: AndonLinkDown, eval_time: 9m}
      - alertname: AndonLinkDown
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: 'press-3:8470', job: 'andon'}
            exp_annotations: {summary: 'press-3:8470 cannot reach its broker', runbook: 'docs/runbook.md#records-do-not-leave'}
  - interval: 1m
    input_series:
      - {series: 'andon_link_missing_acks{instance="press-3:8470",job="andon"}', values: 0+0x9 1+0x60}
    alert_rule_test:
      - {alertname: AndonNoAcks, eval_time: 9m}
      - alertname: AndonNoAcks
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: 'press-3:8470', job: 'andon'}
            exp_annotations: {summary: 'No centre acknowledges the records of press-3:8470', runbook: 'docs/runbook.md#records-do-not-leave'}
  - interval: 1m
    input_series:
      - {series: 'andon_outbox_bytes{instance="press-3:8470",job="andon"}', values: 700+0x9 900+0x60}
      - {series: 'andon_outbox_quota_bytes{instance="press-3:8470",job="andon"}', values: 1000+0x70}
      - {series: 'andon_link_connected{instance="press-3:8470",job="andon"}', values: 0+0x70}
    alert_rule_test:
      - {alertname: AndonOutboxFilling, eval_time: 9m}
      - alertname: AndonOutboxFilling
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: 'press-3:8470', job: 'andon'}
            exp_annotations: {summary: 'The outbox of press-3:8470 is over 80 % full', runbook: 'docs/runbook.md#records-do-not-leave'}
  - interval: 1m
    input_series:
      - {series: 'andon_outbox_lost_total{instance="press-3:8470",job="andon"}', values: 5+0x9 6+1x60}
      - {series: 'andon_link_connected{instance="press-3:8470",job="andon"}', values: 0+0x70}
    alert_rule_test:
      - {alertname: AndonRecordsLost, eval_time: 9m}
      - alertname: AndonRecordsLost
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical, instance: 'press-3:8470', job: 'andon'}
            exp_annotations: {summary: 'press-3:8470 is dropping records', runbook: 'docs/runbook.md#records-do-not-leave'}
  - interval: 1m
    input_series:
      - {series: 'andon_policy_refused{instance="press-3:8470",job="andon"}', values: 0+0x9 1+0x60}
    alert_rule_test:
      - {alertname: AndonPolicyRefused, eval_time: 9m}
      - alertname: AndonPolicyRefused
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: 'press-3:8470', job: 'andon'}
            exp_annotations: {summary: 'press-3:8470 refused the last policy', runbook: 'docs/runbook.md#a-policy-or-config-is-refused'}
  - interval: 1m
    input_series:
      - {series: 'andon_config_reload_ok{instance="press-3:8470",job="andon"}', values: 1+0x9 0+0x60}
    alert_rule_test:
      - {alertname: AndonReloadFailed, eval_time: 9m}
      - alertname: AndonReloadFailed
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: 'press-3:8470', job: 'andon'}
            exp_annotations: {summary: 'press-3:8470 runs on an older config than its file', runbook: 'docs/runbook.md#a-policy-or-config-is-refused'}
  - interval: 1m
    input_series:
      - {series: 'andon_hub_broker_connected{instance="hub:8480",job="andon-hub"}', values: 1+0x9 0+0x60}
      - {series: 'andon_hub_station_online{instance="hub:8480",job="andon-hub",station="press-3"}', values: 1+0x9 0+0x60}
    alert_rule_test:
      - {alertname: AndonHubDown, eval_time: 9m}
      - {alertname: AndonStationOffline, eval_time: 9m}
      - alertname: AndonHubDown
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: 'hub:8480', job: 'andon-hub'}
            exp_annotations: {summary: 'The hub hub:8480 stores no records', runbook: 'docs/runbook.md#the-hub-is-down'}
      - alertname: AndonStationOffline
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, station: 'press-3'}
            exp_annotations: {summary: 'The hub does not hear from station press-3', runbook: 'docs/runbook.md#records-do-not-leave'}
