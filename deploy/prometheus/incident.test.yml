# promtool test rules incident.test.yml
rule_files: [incident.rules.yml]

tests:
  - name: one alert from two web processes, through their outage, until the fault ends
    interval: 1m
    input_series:
      - series: 'stream_ad_incident_alert{instance="a", incident="f00d", store="ghent", meter="main", kind="burst", severity="critical"}'
        values: 1x4 stale _x14 1x4 stale
      - series: 'stream_ad_incident_alert{instance="b", incident="f00d", store="ghent", meter="main", kind="burst", severity="critical"}'
        values: 1x4 stale
      - series: 'stream_ad_incident_cost{instance="a", incident="f00d", currency="EUR"}'
        values: 12.5x4 stale
      - series: 'stream_ad_meters{instance="a", state="fine"}'
        values: 9x4 stale _x14 9x20
    alert_rule_test:
      - eval_time: 3m
        alertname: StreamAdIncident
        exp_alerts:
          - exp_labels: &burst {incident: f00d, store: ghent, meter: main, kind: burst, severity: critical}
            exp_annotations:
              summary: burst at ghent, meter main
              cost: 12.50 EUR so far
              console: http://localhost:8000/incidents/f00d
      - eval_time: 18m
        alertname: StreamAdIncident
        exp_alerts:
          - exp_labels: *burst
            exp_annotations:
              summary: burst at ghent, meter main
              cost: ""
              console: http://localhost:8000/incidents/f00d
      - {eval_time: 26m, alertname: StreamAdIncident, exp_alerts: []}
